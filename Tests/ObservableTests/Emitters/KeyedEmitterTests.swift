import Foundation
import Observable
import TestSupport
import Testing

struct KeyedEmitterTests {
  /// Promise: Patterns.
  @Test(arguments: Backend.available)
  func subscribersOfEveryKeyComeAfterTheKeysOwn(_ backend: Backend) {
    let (emitter, log, owner) = (KeyedEmitter<String, Void>(backend: backend), Log<String>(), Ear())
    emitter.events.subscribe(owner) { log.add("every \($1.key)") }
    emitter.subscribe(key: "a") { log.add("own") }.detach()
    for key in ["a", "b"] { emitter.send(key: key) }
    #expect(emitter.keys == ["a"])
    #expect(emitter.observerCount == 2)
    emitter.unsubscribe(owner)
    emitter.send(key: "b")
    #expect(log.value == ["own", "every a", "every b"])
  }

  @Test(arguments: Backend.available)
  func bothKindsOfSubscriberShareOneNotification(_ backend: Backend) {
    let (emitter, log) = (KeyedEmitter<Int, Int>(backend: backend), Log<String>())
    let removed = emitter.events.subscribe { _ in log.add("removed") }
    emitter.events.subscribe { _ in log.add("stayed") }.detach()
    emitter.subscribe(key: 1) { [unowned emitter] _ in
      removed.cancel()
      emitter.events.subscribe { _ in log.add("added") }.detach()
      emitter.finish()
    }.detach()
    emitter.send(0, key: 1)
    #expect(log.value == ["stayed"])
  }

  @Test(arguments: Backend.available)
  func waitingForASubscriberOfEveryKeyIsNotWaitingForTheKeysOwn(_ backend: Backend) {
    let (emitter, gate) = (KeyedEmitter<Int, Int>(backend: backend), Gate())
    let every = emitter.events.subscribe { _ in Issue.record("Called") }
    emitter.subscribe(key: 1) { _ in gate.pass() }.detach()
    let sender = Worker { emitter.send(0, key: 1) }
    gate.waitForArrival()
    Worker { every.cancelAndWait() }.join()
    gate.open()
    sender.join()
  }

  @Test(arguments: Backend.available)
  func oneKeyFinishesAndCanBeUsedAgain(_ backend: Backend) async {
    let (emitter, log, held, owner) = (KeyedEmitter<Int, Int>(backend: backend), Log<Int>(), HeldQueue(), Ear())
    let (first, both, every) = (emitter.values(key: 1), emitter.values(keys: [1, 2]), emitter.events.values())
    emitter.subscribe(key: 1, delivery: .queue(held.queue)) { log.add($0) }.detach()
    emitter.subscribe(owner, key: 1, delivery: .queue(held.queue)) { log.add(-$1) }
    emitter.send(10, key: 1)
    emitter.finish(key: 1)
    emitter.unsubscribe(owner, key: 1)
    #expect(emitter.keys == [2])
    let again = emitter.values(key: 1)
    emitter.send(11, key: 1)
    emitter.send(20, key: 2)
    held.drain()
    #expect(log.value == [10])
    #expect(await first.all == [10])
    emitter.finish(key: 2)
    #expect(await both.all.map(\.value) == [10, 20])
    emitter.finish()
    #expect(await again.all == [11])
    #expect(await every.all.map(\.value) == [10, 11, 20])
  }

  @Test(arguments: Backend.available)
  func aKeyThatFinishesDuringItsSendIsTwoKeysUntilThatEnds(_ backend: Backend) {
    let (emitter, log, gate, owner) = (KeyedEmitter<ClashingKey, Int>(backend: backend), Log<String>(), Gate(), Ear())
    let (key, old, new) = (ClashingKey(1), Census(), Census())
    emitter.subscribe(key: key) { _ in gate.pass() }.detach()
    emitter.subscribe(owner, key: key) { _, _ in log.add("unsubscribed") }
    emitter.subscribe(key: key, old.handler { log.add("old \($0)") }).detach()
    let sender = Worker { emitter.send(1, key: key) }
    gate.waitForArrival()
    emitter.finish(key: key)
    emitter.subscribe(key: key, new.handler { log.add("new \($0)") }).detach()
    emitter.unsubscribe(owner, key: key)
    emitter.send(2, key: key)
    #expect(emitter.observerCount == 1)
    emitter.finish(key: key)
    #expect(eventually { new.alive == 0 })
    gate.open()
    sender.join()
    #expect(eventually { old.alive == 0 })
    #expect(log.value == ["new 2", "old 1"])
  }
}
