import Foundation
import Observable
import TestSupport
import Testing

struct EmitterTests {
  /// Promise: One-time observers.
  @Test(arguments: Backend.available)
  func onceFiresOnceUnderNestedSenders(_ backend: Backend) {
    let (emitter, log, census) = (Emitter<Int>(backend: backend), Log<Int>(), Census())
    let token = emitter.once(
      census.handler {
        log.add($0)
        emitter.send($0 + 1)
      })
    emitter.send(1)
    #expect(log.value == [1])
    #expect(census.alive == 0)
    #expect(emitter.observerCount == 0)
    extendLifetime(token)
  }

  /// Promise: One-time observers.
  @Test(arguments: Backend.available)
  func onceFiresOnceUnderRacingSenders(_ backend: Backend) {
    let (emitter, counts) = (Emitter<Int>(backend: backend), Locked(Array(repeating: 0, count: 5000)))
    for index in 0..<5000 { emitter.once { _ in counts.with { $0[index] += 1 } }.detach() }
    onThreads(4) { emitter.send($0) }
    #expect(counts.value.allSatisfy { $0 == 1 })
  }

  @Test(arguments: Backend.available)
  func aQueuedOnceCanStillBeCancelled(_ backend: Backend) {
    let (emitter, log, held) = (Emitter<Int>(backend: backend), Log<Int>(), HeldQueue())
    let cancelled = emitter.once(delivery: .queue(held.queue)) { log.add(-$0) }
    emitter.once(delivery: .queue(held.queue)) { log.add($0) }.detach()
    emitter.send(1)
    emitter.send(2)
    #expect(emitter.observerCount == 0)
    cancelled.cancel()
    held.drain()
    #expect(log.value == [1])
  }

  /// Promise: Finishing.
  @Test(arguments: Backend.available)
  func whatWasSentBeforeFinishArrivesUnlessRemoved(_ backend: Backend) {
    let (emitter, log, held, census, owner) = (Emitter<Int>(backend: backend), Log<Int>(), HeldQueue(), Census(), Ear())
    let kept = emitter.subscribe(delivery: .queue(held.queue), census.handler { log.add($0) })
    let cancelled = emitter.subscribe(delivery: .queue(held.queue)) { log.add(-$0) }
    emitter.subscribe(owner, delivery: .queue(held.queue)) { log.add($1 * 100) }
    emitter.send(1)
    emitter.finish()
    emitter.send(2)
    cancelled.cancel()
    emitter.unsubscribe(owner)
    #expect(emitter.observerCount == 0)
    held.drain()
    #expect(log.value == [1])
    #expect(census.alive == 0)
    extendLifetime(kept)
  }

  /// Promise: Finishing.
  @Test(arguments: Backend.available)
  func finishingInACallbackLetsThatSendComplete(_ backend: Backend) {
    let (emitter, log, census, earlier) = (Emitter<Int>(backend: backend), Log<Int>(), Census(), Census())
    emitter.subscribe(earlier.handler()).detach()
    emitter.subscribe { _ in
      emitter.finish()
      emitter.send(2)
      #expect(eventually { earlier.alive == 0 })
    }.detach()
    emitter.subscribe(census.handler { log.add($0) }).detach()
    emitter.send(1)
    #expect(log.value == [1])
    #expect(eventually { census.alive == 0 })
  }

  @Test(arguments: Backend.available)
  func subscribingAfterFinishKeepsNothing(_ backend: Backend) {
    let (emitter, census) = (Emitter<Int>(backend: backend), Census())
    emitter.finish()
    let token = emitter.subscribe(census.handler { _ in Issue.record("Called") })
    emitter.send(1)
    #expect(census.alive == 0)
    #expect(token.cancelAndWait())
  }

  /// Promise: Queued calls.
  @MainActor @Test(arguments: Backend.available)
  func onMainCallsAtOnceButOvertakesNothing(_ backend: Backend) async {
    let (emitter, keyed, owner) = (Emitter<Int>(backend: backend), KeyedEmitter<Int, Int>(backend: backend), Ear())
    var logs: [[Int]] = [[], [], [], []]
    let tokens = [emitter.subscribeOnMain { logs[0].append($0) }, keyed.subscribeOnMain(key: 7) { logs[1].append($0) }]
    emitter.subscribeOnMain(owner) { logs[2].append($1) }
    keyed.subscribeOnMain(key: 7, owner) { logs[3].append($1) }
    let send: @Sendable (Int) -> Void = {
      emitter.send($0)
      keyed.send($0, key: 7)
    }
    send(1)
    onThreads(1) { @Sendable _ in send(2) }
    send(3)
    #expect(logs == Array(repeating: [1], count: 4))
    await mainActorCatchesUp()
    send(4)
    #expect(logs == Array(repeating: [1, 2, 3, 4], count: 4))
    extendLifetime((tokens, owner))
  }

  @Test(arguments: Backend.available)
  func onMainCallsAtOnceInABlockOnTheMainQueueToo(_ backend: Backend) async {
    let (emitter, log) = (Emitter<Int>(backend: backend), Log<Int>())
    emitter.subscribeOnMain { log.add($0) }.detach()
    let heardAtOnce = await withCheckedContinuation { continuation in
      DispatchQueue.main.async {
        emitter.send(1)
        continuation.resume(returning: log.value)
      }
    }
    #expect(heardAtOnce == [1])
  }

  @Test(arguments: Backend.available)
  func keysAreIndependentAndCounted(_ backend: Backend) {
    let (emitter, log, owner) = (KeyedEmitter<String, Int>(backend: backend), Log<String>(), Ear())
    for key in ["a", "b", "c"] { emitter.subscribe(key: key, owner) { log.add("\(key)\($1)") } }
    emitter.once(key: "a") { log.add("once\($0)") }.detach()
    #expect(emitter.keyCount == 3)
    #expect(emitter.observerCount == 4)
    #expect(emitter.observerCount(key: "a") == 2)
    emitter.unsubscribe(key: "b", owner)
    for key in ["a", "b", "c", "d"] { emitter.send(1, key: key) }
    #expect(log.value == ["a1", "once1", "c1"])
    emitter.unsubscribe(owner)
    #expect(emitter.keyCount == 0)
    #expect(emitter.observerCount == 0)
  }
}
