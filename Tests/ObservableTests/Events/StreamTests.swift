import Foundation
import Observable
import TestSupport
import Testing

struct StreamTests {
  /// Promise: Streams.
  @Test(arguments: Backend.available)
  func isSubscribedWhenMadeAndDropsOnlyBeyondABound(_ backend: Backend) async {
    let emitter = Emitter<Int>(backend: backend)
    let whole = emitter.values()
    let newest = emitter.values(bufferingPolicy: .bufferingNewest(1024))
    let oldest = emitter.values(bufferingPolicy: .bufferingOldest(2))
    for value in 0..<1030 { emitter.send(value) }
    emitter.finish()
    #expect(await whole.all == Array(0..<1030) && whole.droppedCount == 0)
    #expect(await newest.all == Array(6..<1030))
    #expect(await oldest.all == [0, 1])
    #expect(newest.droppedCount == 6)
    #expect(oldest.droppedCount == 1028)
    #expect(await emitter.values().all == [])
  }

  /// Promise: Streams.
  @Test func noSourcesStreamDropsAnythingByDefault() {
    let (keyed, box, dictionary) = (KeyedEmitter<Int, Int>(), ObservableValue(0), ObservableDictionary<Int, Int>())
    let (one, several, every) = (keyed.values(key: 0), keyed.values(keys: [0]), keyed.events.values())
    let (own, changes) = (box.values, dictionary.changes.values())
    for value in 1...2000 {
      keyed.send(value, key: 0)
      (box.value, dictionary[0]) = (value, value)
    }
    let counts: [Int] = [
      one.pendingCount, several.pendingCount, every.pendingCount, own.pendingCount, changes.pendingCount,
    ]
    #expect(counts == [2000, 2000, 2000, 2001, 2001])
  }

  /// Promise: Streams.
  @Test(arguments: Backend.available)
  func endsWhenItsSourceIsReleased(_ backend: Backend) async {
    var emitter: KeyedEmitter<Int, Int>? = KeyedEmitter(backend: backend)
    let stream = emitter!.values(key: 1)
    emitter?.send(5, key: 1)
    emitter?.send(6, key: 2)
    emitter = nil
    #expect(await stream.all == [5])
  }

  @Test(arguments: Backend.available)
  func getsTheValueWhoseCallbackFinishes(_ backend: Backend) async {
    let emitter = Emitter<Int>(backend: backend)
    emitter.subscribe { _ in emitter.finish() }.detach()
    let stream = emitter.values()
    emitter.send(1)
    #expect(await stream.all == [1])
  }

  /// Promise: Streams.
  @Test(arguments: Backend.available)
  func unregistersWhenReleased(_ backend: Backend) {
    let emitter = KeyedEmitter<Int, Int>(backend: backend)
    withExtendedLifetime(emitter.values(keys: [1, 2]).makeAsyncIterator()) { #expect(emitter.keyCount == 2) }
    #expect(emitter.keyCount == 0)
  }

  /// Promise: Streams.
  @Test(arguments: Backend.available)
  func unregistersWhenItsTaskIsCancelled(_ backend: Backend) async {
    let emitter = Emitter<Int>(backend: backend)
    let stream = emitter.values()
    let consumer = Task { await stream.all }
    consumer.cancel()
    #expect(await consumer.value == [])
    #expect(emitter.observerCount == 0)
    extendLifetime(stream)
  }

  @MainActor @Test func aReaderThatIsCancelledAsItsValueComesGetsThatAndUnregisters() async throws {
    let emitter = Emitter<Int>()
    let stream = emitter.values()
    let consumer = Task { try await stream.next(timeout: .seconds(600)) }
    await mainActorCatchesUp()
    emitter.send(1)
    consumer.cancel()
    #expect(try await consumer.value == 1)
    #expect(emitter.observerCount == 0)
    extendLifetime(stream)
  }

  @Test(arguments: Backend.available)
  func severalKeysMakeOneOrderedStream(_ backend: Backend) async {
    let emitter = KeyedEmitter<String, Int>(backend: backend)
    let stream = emitter.values(keys: ["a", "b", "a"])
    for (value, key) in ["b", "a", "c", "b"].enumerated() { emitter.send(value, key: key) }
    emitter.finish()
    #expect(await stream.all.map { "\($0.key)\($0.value)" } == ["b0", "a1", "b3"])
  }

  @Test(arguments: Backend.available)
  func aConsumerGetsEveryValueOfRacingSenders(_ backend: Backend) async {
    let emitter = Emitter<Int>(backend: backend)
    let stream = emitter.values(bufferingPolicy: .unbounded)
    async let values = stream.all
    onThreads(4) { thread in for index in 0..<500 { emitter.send(thread * 500 + index) } }
    emitter.finish()
    #expect(await values.sorted() == Array(0..<2000))
  }

  @Test func aCancelledLoopStillGetsWhatWasBuffered() async {
    let emitter = Emitter<Int>()
    let stream = emitter.values()
    for value in 1...3 { emitter.send(value) }
    let consumer = Task {
      var seen: [Int] = []
      for await value in stream {
        withUnsafeCurrentTask { $0?.cancel() }
        seen.append(value)
        if value == 2 { emitter.send(4) }
      }
      return seen
    }
    #expect(await consumer.value == [1, 2, 3])
  }

  /// Promise: Nothing goes uncounted.
  @Test func iteratorsShareTheValuesAndLeavingALoopLosesNone() async {
    let emitter = Emitter<Int>()
    let stream = emitter.values(bufferingPolicy: .unbounded)
    for value in 0..<5 { emitter.send(value) }
    for await value in stream where value == 1 { break }
    async let (first, second) = (stream.all, stream.all)
    for value in 5..<1000 { emitter.send(value) }
    emitter.finish()
    #expect(await (first + second).sorted() == Array(2..<1000))
  }

  /// Promise: Fairness.
  @MainActor @Test(arguments: ["loop", "latest", "timeout"])
  func aStreamThatNeverEmptiesLetsItsActorDoOtherWork(_ reading: String) async throws {
    let (emitter, otherWork) = (Emitter<Int>(), Locked(false))
    let stream = reading == "latest" ? emitter.events.values(latestBy: { $0 }) : emitter.values()
    var iterator = stream.makeAsyncIterator()
    Task { otherWork.value = true }
    for value in 0..<200_000 where !otherWork.value {
      emitter.send(value)
      _ = reading == "timeout" ? try await stream.next(timeout: .zero) : await iterator.next(isolation: #isolation)
    }
    #expect(otherWork.value)
  }

  @MainActor @Test func aLoopThatOnlyTimesOutLetsItsActorDoOtherWork() async {
    let (emitter, otherWork) = (Emitter<Int>(), Locked(false))
    let stream = emitter.values()
    Task { otherWork.value = true }
    for _ in 0..<1000 where !otherWork.value { _ = try? await stream.next(timeout: .zero) }
    #expect(otherWork.value)
    extendLifetime(emitter)
  }

  @Test(arguments: Backend.available)
  func cancellingLeavesAtOnceAndKeepsWhatWasBuffered(_ backend: Backend) async {
    let emitter = Emitter<Int>(backend: backend)
    let (full, empty) = (emitter.values(), emitter.events.filter { _ in false }.values())
    let waiting = await started { await empty.first { @Sendable _ in true } }
    for value in 0..<3 { emitter.send(value) }
    for stream in [full, empty] { stream.cancel() }
    emitter.send(3)
    #expect(emitter.observerCount == 0 && full.pendingCount == 3)
    #expect(await full.all == [0, 1, 2])
    #expect(await waiting.value == nil)
  }

  /// The loop is on the main actor, so whatever happens before this test suspends happens inside `cancel()`.
  @MainActor @Test(arguments: Backend.available)
  func cancellingATaskRunsNoCodeOfTheClients(_ backend: Backend) async {
    let (emitter, census, log) = (Emitter<Int>(backend: backend), Census(), Log<Bool>())
    let watch = emitter.demand.subscribe { log.add($0) }
    let stream = emitter.events.map { [member = census.member()] _ in member.touch() }.values()
    let loop = await started { for await _ in stream {} }
    loop.cancel()
    #expect(log.value == [true] && census.alive == 1)
    await loop.value
    #expect(log.value == [true, false])
    extendLifetime(watch)
  }

  @Test func aBatchIsWhatWaitsAndLeavingItsLoopLosesNothing() async {
    let emitter = Emitter<Int>()
    let stream = emitter.values()
    let first = await started { await stream.batches(upTo: 100).first { @Sendable _ in true } }
    emitter.send(0)
    #expect(await first.value == [0])
    for value in 1...8 { emitter.send(value) }
    emitter.finish()
    #expect(await stream.batches(upTo: 1).first { _ in true } == [1])
    #expect(await stream.batches(upTo: 3).reduce([]) { $0 + [$1] } == [[2, 3, 4], [5, 6, 7], [8]])
  }

  @Test(.withoutSanitizer)
  func aBatchOfNoValuesStopsWithAMessage() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      _ = Emitter<Int>().values().batches(upTo: 0)
    }
    #expect(message(of: result).contains("at least 1, not 0"))
  }

  @Test func readingTheLatestNeverHashesSoNoSenderWaitsForThat() async {
    struct Identity: Hashable {
      let (value, hashes): (Int, Locked<Int>)
      static func == (left: Identity, right: Identity) -> Bool { left.value == right.value }
      func hash(into hasher: inout Hasher) { hasher.combine(value + 0 * hashes.increment()) }
    }
    let (emitter, hashes) = (Emitter<Int>(), Locked(0))
    let stream = emitter.events.values(latestBy: { Identity(value: $0, hashes: hashes) })
    for value in 0..<3000 { emitter.send(value) }
    emitter.finish()
    hashes.value = 0
    #expect(await stream.all.count == 3000)
    #expect(hashes.value == 0)
  }

  @Test(arguments: [0, -1])
  func aBoundOfZeroServesOnlyAConsumerThatWaits(_ bound: Int) async {
    let emitter = Emitter<Int>()
    let stream = emitter.values(bufferingPolicy: .bufferingNewest(bound))
    emitter.send(-1)
    let consumer = await started {
      var values = stream.makeAsyncIterator()
      return await values.next(isolation: #isolation)
    }
    for value in 1...2 { emitter.send(value) }
    #expect(await consumer.value == 1)
    #expect(stream.droppedCount == 2)
  }

  @Test(arguments: [Duration.milliseconds(5), .zero, .seconds(-1)])
  func aTimeoutLosesNothingAndStaysSubscribed(_ timeout: Duration) async throws {
    let emitter = Emitter<Int>()
    for isLatest in [false, true] {
      let stream = isLatest ? emitter.events.values(latestBy: { $0 }) : emitter.values()
      await #expect(throws: ObserverTimeout.self) { try await stream.next(timeout: timeout) }
      emitter.send(1)
      #expect(try await stream.next(timeout: timeout) == 1)
    }
    let stream = emitter.values()
    let last = await started { (try? await stream.next(timeout: .seconds(Int64.max)) ?? 0) }
    emitter.finish()
    #expect(await last.value == 0)
  }

  @Test func timeoutsThatRaceWithValuesLoseNone() async {
    let emitter = Emitter<Int>()
    let stream = emitter.values(bufferingPolicy: .unbounded)
    let sender = Task {
      for value in 0..<300 { await offThePool { emitter.send(value) } }
      emitter.finish()
    }
    var seen: [Int] = []
    while true {
      do {
        guard let value = try await stream.next(timeout: .microseconds(20)) else { break }
        seen.append(value)
      } catch {}
    }
    await sender.value
    #expect(seen == Array(0..<300))
  }

  @Test(arguments: Backend.available)
  func theLatestOfEachIdentityWaitsInItsPlace(_ backend: Backend) async throws {
    let (emitter, census) = (KeyedEmitter<Double, (Int, OnRelease)>(backend: backend), Census())
    var stream: ObserverStream? = emitter.events.values(latestBy: { $0.key })
    for (value, key) in [1, 2, 1, .nan, .nan].enumerated() { emitter.send((value, census.member()), key: key) }
    #expect(census.alive == 4)
    #expect(try await stream?.next(timeout: .zero)?.value.0 == 2)
    emitter.send((5, census.member()), key: 1)
    for expected in [1, 3, 4] { #expect(try await stream?.next(timeout: .zero)?.value.0 == expected) }
    #expect(stream?.droppedCount == 1 && census.alive == 1)
    stream = nil
    #expect(census.alive == 0)
  }
}

extension ObserverStream {
  var all: [Element] {
    get async { await reduce(into: []) { $0.append($1) } }
  }
}
