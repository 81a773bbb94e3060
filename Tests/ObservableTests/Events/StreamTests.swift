import Foundation
import Observable
import TestSupport
import Testing

struct StreamTests {
  @Test(arguments: Backend.available)
  func isSubscribedWhenMadeAndBoundedByDefault(_ backend: Backend) async {
    let emitter = Emitter<Int>(backend: backend)
    let (newest, oldest) = (emitter.values(), emitter.values(bufferingPolicy: .bufferingOldest(2)))
    for value in 0..<1030 { emitter.send(value) }
    emitter.finish()
    #expect(await newest.all == Array(6..<1030))
    #expect(await oldest.all == [0, 1])
    #expect(newest.droppedCount == 6)
    #expect(oldest.droppedCount == 1028)
    #expect(await emitter.values().all == [])
  }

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

  @Test(arguments: Backend.available)
  func unregistersWhenReleased(_ backend: Backend) {
    let emitter = KeyedEmitter<Int, Int>(backend: backend)
    withExtendedLifetime(emitter.values(keys: [1, 2]).makeAsyncIterator()) { #expect(emitter.keyCount == 2) }
    #expect(emitter.keyCount == 0)
  }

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

  @Test(arguments: [0, -1])
  func aBoundOfZeroServesOnlyAConsumerThatWaits(_ bound: Int) async {
    let (emitter, got) = (Emitter<Int>(), Locked<Int?>(nil))
    let stream = emitter.values(bufferingPolicy: .bufferingNewest(bound))
    emitter.send(-1)
    Task { got.value = await stream.first { _ in true } }
    var sent = 1
    #expect(
      await soon {
        emitter.send(sent)
        sent += 1
        return got.value != nil
      })
    #expect(got.value != -1)
    #expect(stream.droppedCount == sent - 1)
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
    async let last = stream.next(timeout: .seconds(Int64.max))
    for _ in 0..<20 { await Task.yield() }
    emitter.finish()
    #expect(try await last == nil)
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
