import CAllocationCounter
import Foundation
import Observable
import TestSupport
import Testing

actor Desk {
  func ping() {}
}

/// A way to receive through a mailbox, with a handler that runs a closure.
enum Place: CaseIterable, Sendable {
  case actor, mainActor, mainActorAsync, queue

  /// The subscription lasts as long as `desk`, except on a queue.
  func subscribe<Value>(
    to events: Events<Value>, _ desk: Desk, _ policy: Events<Value>.BufferingPolicy = .unbounded,
    _ body: @escaping @Sendable (Value) -> Void
  ) -> ObserverToken {
    switch self {
    case .actor: events.subscribe(on: desk, bufferingPolicy: policy) { body($1) }
    case .mainActor: events.subscribeOnMain(desk, bufferingPolicy: policy) { body($1) }
    case .mainActorAsync:
      events.subscribeOnMain(desk, bufferingPolicy: policy) { _, value in
        await Task.yield()
        MainActor.preconditionIsolated()
        body(value)
      }
    case .queue: events.subscribe(on: .global(), bufferingPolicy: policy, body)
    }
  }
}

struct MailboxTests {
  @TaskLocal static var mark = 0

  /// Promise: No lock is held.
  @Test func aChargeIsReleasedWhenItsValueLeavesAndMayUseTheMailbox() async throws {
    final class Meter: MemoryMeter {
      let (stream, seen) = (Locked<ObserverStream<Int>?>(nil), Log<Int?>())
      var charge: AnyObject { OnRelease { [stream, seen] in seen.add(stream.value?.pendingCount) } }
    }
    let (emitter, meter) = (Emitter<Int>(), Meter())
    let stream = emitter.values()
    meter.stream.value = stream
    Metering.run(with: meter) { for value in 1...2 { emitter.send(value) } }
    #expect(meter.seen.value == [])
    for value in 1...2 { #expect(try await stream.next(timeout: .zero) == value) }
    #expect(meter.seen.value == [1, 0])
  }

  /// Promise: One at a time.
  @Test(arguments: Backend.available, Place.allCases)
  func valuesArriveInOrderOneAtATime(_ backend: Backend, place: Place) async {
    let (emitter, desk, log, inside) = (Emitter<Int>(backend: backend), Desk(), Log<Int>(), Locked(0))
    let token = place.subscribe(to: emitter.events, desk) { value in
      log.add(inside.increment() == 1 ? value : -1)
      inside.value = 0
    }
    await offThePool { onThreads(2) { thread in for index in 0..<500 { emitter.send(index * 2 + thread) } } }
    await emitter.finishAndWait()
    for thread in 0..<2 { #expect(log.value.filter { $0 % 2 == thread } == (0..<500).map { $0 * 2 + thread }) }
    extendLifetime((token, desk))
  }

  /// Promise: One at a time.
  @Test(arguments: Place.allCases)
  func everyValueWakesAnIdleMailbox(_ place: Place) async {
    let (emitter, replies, desk) = (Emitter<Int>(), Emitter<Int>(), Desk())
    let (token, stream) = (place.subscribe(to: emitter.events, desk) { replies.send($0) }, replies.values())
    for value in 0..<100 {
      emitter.send(value)
      #expect(try! await stream.next(timeout: .seconds(300)) == value)
    }
    extendLifetime((token, desk))
  }

  /// Promise: One at a time.
  @Test(arguments: Backend.available)
  func aSuspendedHandlerEndsBeforeTheNextBeginsAndItsBoundHolds(_ backend: Backend) async {
    let (emitter, desk, latch) = (Emitter<Int>(backend: backend), Desk(), TaskGate())
    let policies: [Events<Int>.BufferingPolicy] = [
      .bufferingNewest(2), .bufferingOldest(2), .bufferingNewest(0), .bufferingOldest(-1),
    ]
    let logs = policies.map { _ in Log<Int>() }
    let tokens = zip(policies, logs).map { policy, log in
      emitter.events.subscribe(on: desk, bufferingPolicy: policy) { _, value in
        await latch.pass()
        log.add(value)
      }
    }
    emitter.send(0)
    await latch.waitForArrivals(4)
    for value in 1...5 { emitter.send(value) }
    latch.open()
    await emitter.finishAndWait()
    #expect(logs.map(\.value) == [[0, 4, 5], [0, 1, 2], [0], [0]])
    #expect(tokens.map(\.droppedCount) == [3, 3, 5, 5])
    extendLifetime(desk)
  }

  /// Promise: Nothing goes uncounted.
  @Test(arguments: Backend.available, [false, true])
  func cancellingOrUnsubscribingReleasesWhatWaitsAtOnce(_ backend: Backend, afterFinish: Bool) async {
    let (emitter, desk, latch, values) = (Emitter<OnRelease?>(backend: backend), Desk(), TaskGate(), Census())
    let (held, handlers, calls) = (HeldQueue(), Census(), Locked(0))
    let token = emitter.events.subscribe(on: held.queue) { [member = handlers.member()] _ in member.touch() }
    emitter.events.subscribe(on: desk) { _, _ in
      calls.increment()
      await latch.pass()
    }
    emitter.send(nil)
    await latch.waitForArrivals()
    for _ in 0..<10 { emitter.send(values.member()) }
    if afterFinish { emitter.finish() }
    token.cancel()
    #expect(values.alive == 10 && handlers.alive == 0)
    emitter.unsubscribe(desk)
    #expect(values.alive == 0)
    latch.open()
    await desk.ping()
    #expect(calls.value == 1)
  }

  @MainActor @Test func aBusyActorDoesNotKeepACancelledHandler() {
    let (emitter, census) = (Emitter<Int>(), Census())
    let token = emitter.events.subscribeOnMain(bufferingPolicy: .unbounded, census.handler())
    emitter.send(1)
    for _ in 0..<20 { Worker {}.join() }  // Lets the mailbox's task get as far as it can.
    token.cancel()
    #expect(census.alive == 0)
  }

  @Test(arguments: Backend.available, [Place.actor, .mainActor])
  func anOwnerThatIsLetGoDuringACallGetsNoOther(_ backend: Backend, place: Place) async {
    let (emitter, desk, log, census) = (Emitter<Int>(backend: backend), Locked<Desk?>(Desk()), Log<Int>(), Census())
    let sent = DispatchSemaphore(value: 0)
    _ = place.subscribe(
      to: emitter.events, desk.value!, .unbounded,
      census.handler { value in
        if value == 0 { sent.waitOrStop("the values to be sent") }
        if value == 40 { desk.value = nil }
        log.add(value)
      })
    for value in 0..<100 { emitter.send(value) }
    sent.signal()
    await emitter.drain()
    #expect(await soon { census.alive == 0 })
    #expect(log.value == Array(0...40))
    #expect(emitter.observerCount == 0)
  }

  /// Promise: Fairness.
  @Test func aMailboxThatNeverEmptiesLetsItsPlaceDoOtherWork() async {
    let (emitter, desk, queue) = (KeyedEmitter<Int, Int>(), Desk(), DispatchQueue(label: "shared"))
    let calls = (0..<3).map { _ in Locked(0) }
    let again: @Sendable (Int) -> Void = { key in
      calls[key].increment()
      emitter.send(key, key: key)
    }
    let tokens = [
      emitter.events(key: 0).subscribe(on: desk) { again($1) }, emitter.events(key: 1).subscribe(on: queue, again),
      emitter.events(key: 2).subscribeOnMain(bufferingPolicy: .unbounded, again),
    ]
    for key in 0..<3 { emitter.send(key, key: key) }
    #expect(await soon { calls.allSatisfy { $0.value > 100 } })
    await desk.ping()
    await offThePool { queue.sync {} }
    await mainActorCatchesUp()
    for token in tokens { token.cancel() }
  }

  /// Promise: Nothing is inherited.
  @Test(arguments: Place.allCases)
  func aHandlerInheritsNothingFromItsSender(_ place: Place) async {
    let (emitter, desk, log) = (Emitter<Int>(), Desk(), Log<String>())
    await Task {
      withUnsafeCurrentTask { $0?.cancel() }
      Self.$mark.withValue(1) {
        place.subscribe(to: emitter.events, desk) { _ in log.add("\(Self.mark) \(Task.isCancelled)") }.detach()
        emitter.send(1)
      }
    }.value
    await emitter.finishAndWait()
    #expect(log.value == ["0 false"])
    extendLifetime(desk)
  }

  /// The first canceller is held up in the deinit of a waiting value.
  @Test(arguments: Backend.available, [false, true])
  func nothingThatIsSentAfterASecondCancelIsHandled(_ backend: Backend, hasPolicy: Bool) {
    let (emitter, held, gate, calls) = (Emitter<OnRelease?>(backend: backend), HeldQueue(), Gate(), Locked(0))
    let handler: @Sendable (OnRelease?) -> Void = { _ in calls.increment() }
    let token =
      hasPolicy
      ? emitter.events.subscribe(on: held.queue, handler) : emitter.subscribe(delivery: .queue(held.queue), handler)
    emitter.send(OnRelease(gate.pass))
    let first = Worker { token.cancel() }
    gate.waitForArrival()
    token.cancel()
    emitter.send(nil)
    held.drain()
    #expect(calls.value == 0 && emitter.observerCount == 0)
    gate.open()
    first.join()
  }

  @Test(arguments: Place.allCases)
  func aMailboxThatHasBeenDrainedIsIdle(_ place: Place) async {
    let (emitter, desk, log) = (Emitter<Int>(), Desk(), Log<Int>())
    let token = place.subscribe(to: emitter.events, desk, .bufferingNewest(0)) { log.add($0) }
    for value in 0..<50 {
      emitter.send(value)
      await token.drain()
    }
    #expect(log.value == Array(0..<50))
    extendLifetime(desk)
  }

  /// Promise: Nothing goes uncounted.
  @MainActor @Test func whatWaitsAnywhereIsPendingAndACancelDropsIt() {
    let (emitter, held) = (Emitter<Int>(), HeldQueue())
    let tokens = [
      emitter.events.subscribe(on: held.queue, bufferingPolicy: .bufferingNewest(2)) { _ in },
      emitter.subscribe(delivery: .queue(held.queue)) { _ in }, emitter.subscribe(delivery: .mainActor) { _ in },
      emitter.subscribeOnMain { _ in }, emitter.subscribe { _ in },
    ]
    for value in 0..<3 { emitter.send(value) }
    #expect(tokens.map(\.pendingCount) == [2, 3, 3, 3, 0])
    for token in tokens + tokens { token.cancel() }
    #expect(tokens.map(\.pendingCount) == [0, 0, 0, 0, 0])
    #expect(tokens.map(\.droppedCount) == [3, 3, 3, 3, 0])
  }

  @Test func whatWaitedForAnOwnerThatDiedIsDropped() {
    let (emitter, held) = (Emitter<Int>(), HeldQueue())
    var owner: Ear? = Ear()
    let token = emitter.events.subscribe(owner!, delivery: .queue(held.queue)) { _, _ in Issue.record("Called") }
    for value in 0..<3 { emitter.send(value) }
    owner = nil
    held.drain()
    #expect(token.droppedCount == 3)
  }

  @Test func cancelAndWaitWaitsForAQueueButNotForASuspendedHandler() async {
    let (emitter, desk, latch, gate, log) = (Emitter<Int>(), Desk(), TaskGate(), Gate(), Log<String>())
    let idle = emitter.events.filter { _ in false }.subscribe(on: desk) { _, _ in }
    let suspended = emitter.events.subscribe(on: desk) { _, _ in
      log.add("inside \(emitter.subscribe { _ in }.cancelAndWait())")
      await latch.pass()
    }
    let queued = emitter.events.subscribe(on: .global()) { _ in
      gate.pass()
      log.add("call ended")
    }
    emitter.send(1)
    await latch.waitForArrivals()
    await offThePool {
      gate.waitForArrival()
      let waiter = Worker { log.add("waited \(queued.cancelAndWait())") }
      #expect(!suspended.cancelAndWait())
      #expect(idle.cancelAndWait())
      gate.open()
      waiter.join()
    }
    latch.open()
    #expect(log.value == ["inside false", "call ended", "waited true"])
    extendLifetime(desk)
  }

  /// Promise: Pace.
  @Test(.enabled(if: allocation_counter_is_available()))
  func aValueCostsNoAllocationAndABurstIsGivenBack() async {
    await #expect(processExitsWith: .success) {
      let (emitter, held, heard) = (Emitter<Int>(), HeldQueue(), Counter())
      let tokens = (0..<100).map { _ in emitter.events.subscribe(on: held.queue) { _ in heard.add() } }
      /// Returns the allocations for each mailbox.
      func burst(_ count: Int) -> Int {
        let (target, before) = (heard.value + count * tokens.count, allocation_counter_read())
        var index = 0
        while index < count {
          emitter.send(index)
          index += 1
        }
        let made = allocation_counter_read() - before
        while heard.value < target { held.drain() }
        return made / tokens.count
      }
      for _ in 0..<3 { _ = burst(1) }
      let before = allocation_counter_bytes_in_use()
      // The wake-up's block, and then the buffer's doubling.
      for (count, expected) in [(1, 1..<5), (500, 5..<15), (4000, 5..<18)] {
        let (made, kept) = (burst(count), (allocation_counter_bytes_in_use() - before) / tokens.count)
        #expect(expected.contains(made) && kept < 4000, "\(count) values: \(made) allocations, \(kept) bytes kept")
      }
      extendLifetime(tokens)
    }
  }
}
