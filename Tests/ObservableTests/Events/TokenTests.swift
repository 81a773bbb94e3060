import Foundation
import Observable
import TestSupport
import Testing

struct TokenTests {
  @Test(arguments: Backend.available)
  func releasingCancelsUnlessDetached(_ backend: Backend) {
    let (emitter, log) = (Emitter<Int>(backend: backend), Log<String>())
    _ = emitter.subscribe { log.add("dropped \($0)") }
    emitter.subscribe { log.add("detached \($0)") }.detach()
    let both = emitter.subscribe { log.add("both \($0)") }
    both.detach()
    emitter.send(1)
    both.cancel()
    both.cancel()
    emitter.send(2)
    #expect(log.value == ["detached 1", "both 1", "detached 2"])
  }

  /// Promise: Release of handlers.
  @Test(arguments: Backend.available)
  func cancelReleasesTheHandlerThoughDeliveriesWait(_ backend: Backend) {
    let (emitter, census, held) = (Emitter<Int>(backend: backend), Census(), HeldQueue())
    let token = emitter.subscribe(delivery: .queue(held.queue), census.handler { _ in Issue.record("Called") })
    emitter.send(1)
    token.cancel()
    #expect(census.alive == 0)
    held.drain()
  }

  @Test(arguments: Backend.available)
  func cancelReleasesTheHandlerWhileAnotherRunsOnAQueue(_ backend: Backend) {
    let (emitter, census, gate) = (Emitter<Int>(backend: backend), Census(), Gate())
    emitter.subscribe(delivery: .queue(DispatchQueue(label: "busy"))) { _ in gate.pass() }.detach()
    let token = emitter.subscribe(census.handler())
    emitter.send(1)
    gate.waitForArrival()
    token.cancel()
    #expect(census.alive == 0)
    gate.open()
  }

  /// Promise: Release of handlers.
  @Test(arguments: Backend.available)
  func aHandlerThatCancelsItselfGoesWhenItsCallEnds(_ backend: Backend) {
    let (emitter, census, log, token) = (
      Emitter<Int>(backend: backend), Census(), Log<Int>(), Locked<ObserverToken?>(nil)
    )
    token.value = emitter.subscribe(
      census.handler { _ in
        token.value = nil
        log.add(census.alive)
      })
    emitter.subscribe { _ in log.add(census.alive) }.detach()
    emitter.send(1)
    #expect(log.value == [1, 0])
  }

  /// Promise: Calls under way.
  @Test(arguments: Backend.available, [false, true])
  func cancelAndWaitWaitsForItsOwnHandler(_ backend: Backend, queued: Bool) {
    let (emitter, log, gate, census) = (Emitter<Int>(backend: backend), Log<String>(), Gate(), Census())
    let token = emitter.subscribe(
      delivery: queued ? .queue(DispatchQueue(label: "busy")) : .immediate,
      census.handler { _ in
        gate.pass()
        log.add("call ended")
      })
    let sender = Worker { emitter.send(1) }
    gate.waitForArrival()
    let waiter = Worker { log.add("waited \(token.cancelAndWait()) \(census.alive)") }
    #expect(eventually { emitter.observerCount == 0 })
    // Many turns of another thread, in which a waiter that did not wait would finish.
    for _ in 0..<20 { Worker { emitter.send(2) }.join() }
    gate.open()
    sender.join()
    waiter.join()
    #expect(log.value.first == "call ended")
    #expect(log.value.last?.hasPrefix("waited true") == true)
    #expect(eventually { census.alive == 0 })
  }

  /// Promise: Calls under way.
  @Test(arguments: Backend.available)
  func cancelAndWaitWaitsForNoOtherHandler(_ backend: Backend) {
    let (emitter, log, gate) = (Emitter<Int>(backend: backend), Log<Int>(), Gate())
    let before = emitter.subscribe { log.add($0) }
    emitter.subscribe { _ in gate.pass() }.detach()
    let after = emitter.subscribe { log.add(-$0) }
    let sender = Worker { emitter.send(1) }
    gate.waitForArrival()
    #expect(before.cancelAndWait())
    #expect(after.cancelAndWait())
    gate.open()
    sender.join()
    #expect(log.value == [1])
  }

  @Test func cancelAndWaitWaitsForNoOtherHandlersDeinit() async {
    // In a process of its own, since the deinit may block the thread that all tables share.
    await #expect(processExitsWith: .success) {
      for backend in Backend.available {
        let (emitter, gate) = (Emitter<Int>(backend: backend), Gate())
        emitter.subscribe { [member = OnRelease(gate.pass)] _ in
          member.touch()
          emitter.finish()
        }.detach()
        let next = emitter.subscribe { _ in }
        let sender = Worker { emitter.send(1) }
        gate.waitForArrival()
        #expect(next.cancelAndWait())
        gate.open()
        sender.join()
      }
    }
  }

  /// Promise: Calls under way.
  @Test(arguments: Flavour.all, Backend.available)
  func cancelAndWaitOnlyCancelsInsideAnyCallback(_ flavour: Flavour, _ backend: Backend) {
    let (source, emitter, log) = (Source(flavour), Emitter<Int>(backend: backend), Log<Bool>())
    let token = emitter.subscribe { _ in }
    let ear = Ear { _ in log.add(token.cancelAndWait()) }
    source.add(ear)
    source.send(1)
    #expect(log.value == [false])
    #expect(emitter.observerCount == 0)
    extendLifetime(ear)
  }

  @Test(arguments: Backend.available)
  func cancelAndWaitOnlyCancelsInsideAQueuedCallback(_ backend: Backend) {
    let (emitter, log, held, token) = (
      Emitter<Int>(backend: backend), Log<Bool>(), HeldQueue(), Locked<ObserverToken?>(nil)
    )
    token.value = emitter.subscribe(delivery: .queue(held.queue)) { _ in log.add(token.value!.cancelAndWait()) }
    emitter.send(1)
    emitter.send(2)
    held.drain()
    #expect(log.value == [false])
  }

  /// Promise: Calls under way.
  @Test(arguments: Backend.available)
  func noCallRunsOnceCancelAndWaitHasReturned(_ backend: Backend) {
    let (emitter, late, stop) = (Emitter<Int>(backend: backend), Locked(0), Locked(false))
    let senders = (0..<2).map { _ in Worker { while !stop.value { emitter.send(0) } } }
    for _ in 0..<300 {
      let (isOver, called) = (Locked(false), DispatchSemaphore(value: 0))
      let token = emitter.subscribe { _ in
        called.signal()
        if isOver.value { late.increment() }
      }
      called.waitOrStop("the handler to be called")
      token.cancelAndWait()
      isOver.value = true
    }
    stop.value = true
    for sender in senders { sender.join() }
    #expect(late.value == 0)
  }

  @Test(arguments: Backend.available)
  func unsubscribingATokenCancelsItIfItIsThatSources(_ backend: Backend) {
    let (emitter, keyed) = (Emitter<Int>(backend: backend), KeyedEmitter<Int, Int>(backend: backend))
    let (box, log) = (ObservableValue(0, backend: backend), Log<Int>())
    let kept = emitter.subscribe { log.add(-$0) }
    let tokens = [emitter.events, keyed.events(key: 1), keyed.events(key: 2), keyed.events.map(\.value), box.events]
      .map { $0.subscribe { if $0 > 0 { log.add($0) } } }
    emitter.unsubscribe(tokens[0])
    keyed.unsubscribe(tokens[1])
    keyed.unsubscribe(tokens[2], key: 2)
    keyed.unsubscribe(tokens[3])
    box.unsubscribe(tokens[4])
    keyed.unsubscribe(kept)
    emitter.send(1)
    for key in 1...2 { keyed.send(1, key: key) }
    box.value = 1
    #expect(log.value == [-1])
    extendLifetime((kept, tokens))
  }

  @Test func aCollectionOwnsEverySubscriptionThatIsStoredInIt() {
    let (emitter, owner, desk) = (Emitter<Int>(), Ear(), Desk())
    var (set, array) = (Set<ObserverToken>(), [ObserverToken]())
    emitter.events.subscribe(owner) { _, _ in }.store(in: &set)
    emitter.events.subscribe(on: desk) { _, _ in }.store(in: &set)
    emitter.events.subscribeOnMain(owner) { _, _ in }.store(in: &array)
    #expect(emitter.observerCount == 3)
    set.removeAll()
    #expect(emitter.observerCount == 1)
    array.removeAll()
    #expect(emitter.observerCount == 0)
    extendLifetime((owner, desk))
  }

  @Test func tokensAreStoredByIdentity() {
    let emitter = Emitter<Int>()
    var (set, array) = (Set<ObserverToken>(), [ObserverToken]())
    for _ in 0..<2 { emitter.subscribe { _ in }.store(in: &set) }
    set.first!.store(in: &set)
    set.first!.store(in: &array)
    #expect(set.count == 2)
    set = []
    #expect(emitter.observerCount == 1)
    extendLifetime(array)
  }
}
