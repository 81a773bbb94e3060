import Foundation
import Observable
import TestSupport
import Testing

struct DemandTests {
  /// Promise: Demand.
  @Test(arguments: Backend.available, ["cancel", "unsubscribe", "send", "count", "once", "stream", "key", "finish"])
  func demandEndsWhateverEndsTheSubscription(_ backend: Backend, ending: String) {
    let (emitter, log) = (KeyedEmitter<String, Int>(backend: backend), Log<String>())
    let watch = emitter.demand.subscribe { log.add("\($0.key) \($0.isObserved)") }
    let every = emitter.events.subscribe { _ in }
    var (owner, stream): (Ear?, ObserverStream<Int>?) = (Ear(), nil)
    var token: ObserverToken?
    switch ending {
    case "once": token = emitter.once(key: "a") { _ in }
    case "stream": stream = emitter.values(key: "a")
    default: token = emitter.events(key: "a").subscribe(owner!) { _, _ in }
    }
    emitter.subscribe(key: "a") { _ in }.cancel()
    #expect(log.value == ["a true"])
    switch ending {
    case "cancel": token?.cancel()
    case "unsubscribe": emitter.unsubscribe(owner!)
    case "key": emitter.finish(key: "a")
    case "finish": emitter.finish()
    default:
      (owner, stream) = (nil, nil)
      if ending == "count" { _ = emitter.observerCount(key: "a") } else { emitter.send(0, key: "a") }
    }
    #expect(eventually { log.value == ["a true", "a false"] })
    extendLifetime((watch, every, owner, stream, token))
  }

  @Test(arguments: Backend.available, [false, true])
  func eachSubscriberStartsWithWhatIsObservedAndEndsWithTheEmitter(_ backend: Backend, isReleased: Bool) async {
    var emitter: Emitter<Int>? = Emitter(backend: backend)
    let token = emitter!.subscribe { _ in }
    let (first, second) = (emitter!.demand.values(), emitter!.demand.values())
    token.cancel()
    let third = emitter!.demand.values()
    emitter!.subscribe { _ in }.detach()
    if isReleased { emitter = nil } else { emitter!.finish() }
    #expect(await first.all == [true, false, true, false])
    #expect(await second.all == [true, false, true, false])
    #expect(await third.all == [true, false])
    extendLifetime(emitter)
  }

  @Test(arguments: Backend.available)
  func aHandlerMaySubscribeAndIsNotNested(_ backend: Backend) async {
    let (emitter, log) = (KeyedEmitter<Int, Int>(backend: backend), Log<Int>())
    let watch = emitter.demand.subscribe { [unowned emitter] key, isObserved in
      guard isObserved else { return }
      if key < 200 { emitter.subscribe(key: key + 1) { _ in }.detach() }
      log.add(key)
    }
    emitter.subscribe(key: 0) { _ in }.detach()
    while log.value.count <= 200, await watch.drain() {}
    #expect(log.value == Array(0...200))
    extendLifetime(emitter)
  }

  @Test(arguments: Backend.available)
  func keysThatComeAndGoDoNotPileUpBehindABlockedHandler(_ backend: Backend) {
    let (emitter, gate, keys, log) = (KeyedEmitter<ClashingKey, Int>(backend: backend), Gate(), Census(), Log<Int>())
    let watch = emitter.demand.subscribe { key, _ in
      if key.id == 0 { gate.pass() }
      log.add(key.id)
    }
    let announcer = Worker { emitter.subscribe(key: ClashingKey(0)) { _ in }.detach() }
    gate.waitForArrival()
    for id in 1...2000 { emitter.subscribe(key: ClashingKey(id, hashes: 999, census: keys)) { _ in }.cancel() }
    emitter.subscribe(key: ClashingKey(5)) { _ in }.detach()
    #expect(keys.alive == 0)
    gate.open()
    announcer.join()
    #expect(log.value == [0, 5])
    watch.cancel()
  }

  /// Promise: Demand.
  @Test(arguments: Backend.available, [false, true])
  func aKeyThatWasFinishedAndIsWantedAgainIsStartedAgain(_ backend: Backend, isCancelledFirst: Bool) async {
    let (emitter, log) = (KeyedEmitter<Int, Int>(backend: backend), Log<String>())
    let first = emitter.subscribe(key: 1) { _ in }
    let watch = emitter.demand.subscribe { [unowned emitter] key, isObserved in
      guard key == 0 else { return log.add("\(key) \(isObserved)") }
      if isCancelledFirst { first.cancel() }
      // The second was never started, so there is nothing to stop.
      emitter.subscribe(key: 2) { _ in }.detach()
      for key in 1...2 { emitter.finish(key: key) }
      emitter.subscribe(key: 1) { _ in }.detach()
    }
    emitter.subscribe(key: 0) { _ in }.detach()
    await watch.drain()
    #expect(log.value == ["1 true", "1 false", "1 true"])
    watch.cancel()
  }

  /// Each call has another thread bring one more key, for as long as the first subscriber has not returned.
  @Test(arguments: Backend.available)
  func oneSubscriberIsNotKeptAnnouncingOthersKeys(_ backend: Backend) async {
    let (emitter, hasReturned, last) = (KeyedEmitter<Int, Int>(backend: backend), Locked(false), Locked(0))
    let watch = emitter.demand.subscribe { [unowned emitter] key, _ in
      last.value = key
      if !hasReturned.value, key < 100_000 { Worker { emitter.subscribe(key: key + 1) { _ in }.detach() }.join() }
    }
    await offThePool {
      emitter.subscribe(key: 0) { _ in }.detach()
      hasReturned.value = true
    }
    for _ in 0..<2 { await watch.drain() }
    #expect(last.value < 100_000 && last.value == emitter.keyCount - 1)
    watch.cancel()
  }

  /// Promise: Demand.
  @Test(arguments: Backend.available)
  func demandAlternatesAndEndsOnTheTruthUnderRaces(_ backend: Backend) async {
    let (emitter, inside, faults) = (KeyedEmitter<Int, Int>(backend: backend), Locked(0), Locked(0))
    let views = (0..<4).map { _ in Locked(Set<Int>()) }
    onThreads(4) { thread in
      for round in 0..<600 {
        let token = emitter.subscribe(key: round % 3) { _ in }
        if round == thread * 100 {
          emitter.demand.subscribe { key, isObserved in
            let changed = views[thread].with { isObserved ? $0.insert(key).inserted : $0.remove(key) != nil }
            if !changed || inside.increment() != 1 { faults.increment() }
            inside.value = 0
          }.detach()
        }
        token.cancel()
      }
      emitter.subscribe(key: thread + 1) { _ in }.detach()
    }
    await emitter.demand.subscribe { _ in }.drain()
    #expect(views.allSatisfy { $0.value == [1, 2, 3, 4] })
    #expect(faults.value == 0)
    extendLifetime(emitter)
  }
}
