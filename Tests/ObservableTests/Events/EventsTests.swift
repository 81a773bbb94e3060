import Foundation
import Observable
import TestSupport
import Testing

struct EventsTests {
  @Test(arguments: Backend.available)
  func operatorsHaveTheirOwnStateForEachSubscription(_ backend: Backend) {
    let (numbers, texts, log) = (Emitter<Int>(backend: backend), Emitter<String>(backend: backend), Log<Int?>())
    let events = numbers.events.filter { $0 != 0 }.map { $0 > 0 ? $0 * 2 : nil }
      .merged(with: texts.events.compactMap { Int($0) }.map { $0 }).removeDuplicates()
    let first = events.subscribe { log.add($0) }
    for number in [-1, -2, 0, 1, 1] { numbers.send(number) }
    let second = events.subscribe { log.add($0.map(-)) }
    for text in ["2", "x", "5"] { texts.send(text) }
    first.cancel()
    second.cancel()
    #expect(log.value == [nil, 2, -2, 5, -5])
    #expect(numbers.observerCount + texts.observerCount == 0)
  }

  @Test(arguments: Backend.available)
  func operatorsRunOnTheSenderBeforeAnyBuffer(_ backend: Backend) async {
    let (emitter, seen, held) = (Emitter<Int>(backend: backend), Log<Int>(), HeldQueue())
    let odd = emitter.events.filter {
      seen.add($0)
      return $0 % 2 == 1
    }
    let (stream, token) = (
      odd.values(bufferingPolicy: .bufferingNewest(1)), odd.subscribe(delivery: .queue(held.queue)) { _ in }
    )
    for value in 1...2 { emitter.send(value) }
    emitter.finish()
    #expect(seen.value == [1, 1, 2, 2])
    #expect(await stream.all == [1])
    extendLifetime(token)
  }

  @Test(arguments: Backend.available)
  func eventsKeepTheirSourceAndASubscriptionDoesNot(_ backend: Backend) {
    let census = Census()
    var events: Events<Int>? = KeyedEmitter<Int, Int>(backend: backend).events(keys: [1, 2]).map(\.value)
    let token = events!.subscribe(census.handler())
    #expect(census.alive == 1)
    events = nil
    #expect(census.alive == 0)
    extendLifetime(token)
  }

  @Test(arguments: Backend.available)
  func aMergedSubscriptionEndsWithItsLastSource(_ backend: Backend) async {
    let (left, right) = (Emitter<Int>(backend: backend), Emitter<Int>(backend: backend))
    let stream = left.events.merged(with: right.events).values()
    left.send(1)
    left.finish()
    right.send(2)
    right.finish()
    #expect(await stream.all == [1, 2])
  }

  @Test(arguments: Backend.available)
  func onceTakesOneValueOfAllItsSourcesAndLeavesThem(_ backend: Backend) {
    let (keyed, box, log) = (KeyedEmitter<Int, Int>(backend: backend), ObservableValue(7, backend: backend), Log<Int>())
    keyed.events(keys: 0..<4).map(\.value).filter { $0 > 0 }.once { log.add($0) }.detach()
    keyed.send(0, key: 0)
    onThreads(4) { keyed.send(1, key: $0) }
    box.events.merged(with: keyed.events(key: 0)).once { log.add($0) }.detach()
    #expect(log.value == [1, 7])
    #expect(keyed.observerCount + box.observerCount == 0)
  }

  @Test(arguments: Backend.available)
  func anOwnerEndsItsSubscriptionsHoweverTheyAreWired(_ backend: Backend) {
    let (left, right) = (KeyedEmitter<Int, Int>(backend: backend), Emitter<Int>(backend: backend))
    let (log, held, census, owner) = (Log<Int>(), HeldQueue(), Census(), Ear())
    for delivery in [Delivery.immediate, .queue(held.queue)] {
      let merged = left.events(key: 1).merged(with: right.events)
      merged.subscribe(owner, delivery: delivery) { [member = census.member()] _, value in
        member.touch()
        log.add(value)
      }
      merged.subscribe(Ear(), delivery: delivery) { _, _ in Issue.record("Called") }
    }
    left.send(1, key: 1)
    left.unsubscribe(owner)
    #expect(census.alive == 0)
    right.send(2)
    held.drain()
    #expect(log.value == [1])
    #expect(left.observerCount + right.observerCount == 0)
  }

  @Test(arguments: Backend.available)
  func aSubscriptionToSeveralKeysIsUnsubscribedKeyByKey(_ backend: Backend) {
    let (emitter, log, held, owner) = (KeyedEmitter<Int, Int>(backend: backend), Log<Int>(), HeldQueue(), Ear())
    emitter.events(keys: [1, 2]).subscribe(owner, delivery: .queue(held.queue)) { log.add($1.key) }
    emitter.unsubscribe(owner, key: 1)
    for key in 1...2 { emitter.send(0, key: key) }
    held.drain()
    emitter.send(0, key: 2)
    emitter.unsubscribe(owner, key: 2)
    held.drain()
    #expect(log.value == [2])
  }

  @Test(arguments: Backend.available)
  func oneKeyLeavesAMergedSubscriptionAndTheRestStays(_ backend: Backend) {
    let (keyed, other, log, owner) = (KeyedEmitter<Int, Int>(backend: backend), Emitter<Int>(), Log<Int>(), Ear())
    keyed.events(key: 1).merged(with: keyed.events(key: 2)).merged(with: other.events).subscribe(owner) { log.add($1) }
    for leaving in 1...2 {
      keyed.unsubscribe(owner, key: leaving)
      for key in 1...2 { keyed.send(key, key: key) }
      other.send(0)
    }
    #expect(log.value == [2, 0, 0])
  }

  @Test func manySourcesAreMergedOneByOneOnASmallStack() {
    let (emitters, log) = ((0..<10_000).map { _ in Emitter<Int>() }, Log<Int>())
    Worker(kilobytesOfStack: 256) {
      let token = emitters.dropFirst().reduce(emitters[0].events) { $0.merged(with: $1.events) }.subscribe(log.add)
      for (index, emitter) in emitters.enumerated() { emitter.send(index) }
      token.cancel()
    }.join()
    #expect(log.value == Array(0..<10_000))
  }

  @Test func duplicatesAreThoseOfTheLastValueThatPassed() {
    let (emitter, log) = (Emitter<Int>(), Log<Int>())
    let token = emitter.events.removeDuplicates { $1 - $0 < 3 }.subscribe { [unowned emitter] in
      log.add($0)
      if $0 == 6 { emitter.send(20) }
    }
    for value in Array(0..<8) + [21, 23] { emitter.send(value) }
    #expect(log.value == [0, 3, 6, 20, 23])
    token.cancel()
  }

  @Test func racingSendersNeverPassTwoEqualValuesInARow() {
    let (emitter, gate, log) = (Emitter<String>(), Gate(), Log<String>())
    let token = emitter.events.removeDuplicates().subscribe {
      if $0 == "on" { gate.pass() }
      log.add($0)
    }
    let slow = Worker { emitter.send("on") }
    gate.waitForArrival()
    for _ in 0..<2 { emitter.send("off") }
    gate.open()
    slow.join()
    for value in ["off", "standby"] { emitter.send(value) }
    #expect(log.value == ["on", "off", "standby"])
    token.cancel()
  }

  /// The value is queued behind a send of another source, which is not one that the drain could see under way.
  @Test(arguments: Backend.available)
  func aDrainWaitsForAValueThatIsQueuedInAnOperator(_ backend: Backend) async {
    let (busy, emitter, gate, log) = (
      Emitter<Int>(backend: backend), Emitter<Int>(backend: backend), Gate(), Log<Int>()
    )
    let token = busy.events.merged(with: emitter.events).removeDuplicates().subscribe {
      if $0 == 1 { gate.pass() }
      log.add($0)
    }
    let slow = Worker { busy.send(1) }
    await offThePool(gate.waitForArrival)
    emitter.send(2)
    let wait = await started { await emitter.drain() ? log.value : [] }
    gate.open()
    #expect(await wait.value == [1, 2])
    await offThePool(slow.join)
    token.cancel()
  }

  @Test func aValueThatIsQueuedInAnOperatorKeepsItsSendersBackpressure() async throws {
    let (emitter, gate, returned) = (Emitter<Int>(), Gate(), Locked(false))
    let stream = emitter.events.removeDuplicates().filter {
      if $0 == 1 { gate.pass() }
      return true
    }.values(bufferingPolicy: .bufferingOldest(1))
    let slow = Worker { emitter.send(1) }
    await offThePool(gate.waitForArrival)
    let sender = await started {
      await emitter.sendWithBackpressure(2)
      returned.value = true
    }
    emitter.send(3)
    gate.open()
    await offThePool(slow.join)
    await mainActorCatchesUp()
    #expect(!returned.value && stream.pendingCount == 2 && stream.droppedCount == 1)
    #expect(try await stream.next(timeout: .zero) == 1)
    await sender.value
  }

  @Test(.withoutSanitizer)
  func aCycleOfSendsThroughAnOperatorStopsWithAMessage() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      let emitter = Emitter<Int>()
      emitter.events.removeDuplicates().subscribe { emitter.send($0 + 1) }.detach()
      emitter.send(0)
    }
    #expect(message(of: result).contains("notification cycle"))
  }

  @Test(arguments: Backend.available)
  func aDeadOwnersHandlerGoesThoughDeliveriesWait(_ backend: Backend) {
    let (emitter, census, held) = (Emitter<Int>(backend: backend), Census(), HeldQueue())
    do {
      let owner = Ear()
      emitter.subscribe(owner, delivery: .queue(held.queue)) { [member = census.member()] _, _ in member.touch() }
      emitter.send(1)
      extendLifetime(owner)
    }
    emitter.send(2)
    #expect(census.alive == 0)
    extendLifetime(held)
  }

  /// Promise: Queued calls.
  @MainActor @Test(arguments: Backend.available)
  func onMainOvertakesNoCallForItsOwnerOrFromItsSource(_ backend: Backend) async {
    let (source, other, unrelated) = (
      KeyedEmitter<String, Int>(backend: backend), Emitter<Int>(backend: backend), Emitter<Int>()
    )
    let (owner, stranger, log) = (Ear(), Ear(), Log<String>())
    source.subscribeOnMain(owner, key: "in") { _, _ in log.add("in") }
    source.subscribeOnMain(key: "out") { _ in log.add("same source") }.detach()
    source.subscribeOnMain(stranger, key: "out") { _, _ in log.add("other owner") }
    other.subscribeOnMain(owner) { _, _ in log.add("same owner") }
    unrelated.subscribeOnMain { _ in log.add("unrelated") }.detach()
    onThreads(1) { @Sendable _ in source.send(0, key: "in") }
    source.send(0, key: "out")
    other.send(0)
    unrelated.send(0)
    await mainActorCatchesUp()
    other.send(0)
    #expect(log.value == ["unrelated", "in", "same source", "other owner", "same owner", "same owner"])
    extendLifetime((owner, stranger))
  }

  @Test(arguments: Backend.available)
  func aDescriptionNamesKeyOwnerDeliveryAndBacklog(_ backend: Backend) {
    let (emitter, owner, held) = (KeyedEmitter<String, Int>(backend: backend), Ear(), HeldQueue())
    emitter.subscribe(owner, key: "a\nb", delivery: .queue(held.queue)) { _, _ in }
    emitter.subscribe(Ear(), key: "dead") { _, _ in }
    let stream = emitter.events.values(bufferingPolicy: .bufferingNewest(1))
    for _ in 0..<3 { emitter.send(0, key: "a\nb") }
    #expect(
      String(reflecting: emitter) == """
        KeyedEmitter<String, Int> with 2 subscribers
          key "a\\nb": owner Ear, queue held, 3 waiting
          every key: no owner, stream, 1 waiting, 2 dropped
        """)
    let (plain, box) = (Emitter<Void>(backend: backend), ObservableValue(0, backend: backend))
    plain.subscribeOnMain(owner) { _, _ in }
    box.subscribe(owner) { _, _ in }
    #expect(plain.debugDescription.hasSuffix("1 subscriber\n  owner Ear, main actor, 0 waiting"))
    #expect(box.debugDescription == "ObservableValue<Int> with 1 subscriber\n  owner Ear, immediate")
    extendLifetime((stream, owner))
  }
}
