import CAllocationCounter
import CSandbox
import Foundation
import Observable
import TestSupport
import Testing

struct LifetimeTests {
  /// Promise: Weak observers.
  @Test(arguments: Flavour.all)
  func anObserverIsNeitherKeptAliveNorCalledOnceDead(_ flavour: Flavour) {
    let (source, log) = (Source(flavour), Log<Int>())
    do {
      let ear = Ear({ log.add($0) }, onDeinit: { _ in log.add(-1) })
      source.add(ear)
      source.send(1)
      extendLifetime(ear)
    }
    #expect(log.value == [1, -1])
    #expect(source.count() == 0)
    source.send(2)
    #expect(log.value == [1, -1])
  }

  /// Promise: Weak observers.
  @Test(arguments: Flavour.withDelivery)
  func aWaitingDeliveryKeepsNoObserver(_ flavour: Flavour) {
    let (source, log, held) = (Source(flavour), Log<Int>(), HeldQueue())
    do {
      let ear = Ear({ log.add($0) }, onDeinit: { _ in log.add(-1) })
      source.add(ear, delivery: .queue(held.queue))
      source.send(1)
      extendLifetime(ear)
    }
    held.drain()
    #expect(log.value == [-1])
  }

  /// Promise: Weak observers.
  @Test(arguments: Flavour.all)
  func aNewObjectAtADeadOnesAddressIsAStranger(_ flavour: Flavour) {
    let (source, log) = (Source(flavour), Log<Int>())
    var (dead, reuses, rounds) = (Set<ObjectIdentifier>(), 0, 0)
    // A sanitizer holds freed memory back, and in the core so do the handles that the key-path source keeps.
    let mayReuse = !sandbox_is_sanitized() && (flavour.family, flavour.backend) != (.keyValue, .concurrencyKit)
    while rounds < 100 || (mayReuse && reuses < 10 && rounds < 20_000) {
      do {
        let doomed = Ear { _ in log.add(-1) }
        source.add(doomed)
        dead.insert(ObjectIdentifier(doomed))
      }
      if rounds % 3 == 0 { _ = source.count() }  // The core holds an address until it finds the observer dead.
      let newcomer = Ear { log.add($0) }
      if dead.contains(ObjectIdentifier(newcomer)) { reuses += 1 }
      if rounds % 2 == 0 { source.add(newcomer) }
      source.send(rounds)
      extendLifetime(newcomer)
      rounds += 1
    }
    #expect(reuses >= 10 || !mayReuse)
    #expect(log.value == Array(stride(from: 0, to: rounds, by: 2)))
  }

  /// Promise: Release of handlers.
  @Test(arguments: Flavour.storingClosures)
  func removalAndTeardownReleaseHandlersAtOnce(_ flavour: Flavour) {
    let (census, removed, staying) = (Census(), Ear(), Ear())
    do {
      let source = Source(flavour)
      source.add(removed, keeping: census.member())
      source.add(staying, keeping: census.member())
      source.send(1)
      source.remove(removed)
      #expect(census.alive == 1)
      extendLifetime(source)
    }
    #expect(census.alive == 0)
    extendLifetime(staying)
  }

  @Test(arguments: Flavour.storingClosures)
  func aNotificationReleasesADeadOwnersHandler(_ flavour: Flavour) {
    let (source, census) = (Source(flavour), Census())
    source.add(Ear(), keeping: census.member())
    source.send(1)
    #expect(census.alive == 0)
    extendLifetime(source)
  }

  /// Promise: Memory.
  @Test(arguments: Backend.available)
  func deadObserversAndTheirKeysGoWhileOtherKeysChange(_ backend: Backend) {
    let (source, keys, other) = (KeyedObservableThreadSafeClass(backend: backend), Census(), Ear())
    var ears = (0..<2000).map { _ in Ear() }
    for (id, ear) in ears.enumerated() { source.addKeyedObserver(key: ClashingKey(id, hashes: 500, census: keys), ear) }
    #expect(keys.alive == 2000)
    ears = []
    for _ in 0..<500 {
      source.addObserver(other)
      source.removeObserver(other)
    }
    #expect(keys.alive == 0)
    extendLifetime(source)
  }

  /// Promise: Memory.
  @Test(.enabled(if: allocation_counter_is_available()))
  func aTableThatEmptiesGivesItsMemoryBack() async {
    await #expect(processExitsWith: .success) {
      for backend in Backend.available {
        let (source, ears) = (KeyedObservableClass(backend: backend), (0..<8000).map { _ in Ear() })
        func fillAndEmpty(_ source: KeyedObservableClass) -> Int {
          for (key, ear) in ears.enumerated() { source.addKeyedObserver(keys: [key, -1], ear) }
          let full = allocation_counter_bytes_in_use()
          for ear in ears.dropFirst() { source.removeObserverFromAllKeys(ear) }
          return full
        }
        _ = fillAndEmpty(KeyedObservableClass(backend: backend))  // Gives the observers their side tables.
        let before = allocation_counter_bytes_in_use()
        #expect(fillAndEmpty(source) - before > 2_000_000)
        #expect(allocation_counter_bytes_in_use() - before < 40_000)
        #expect(source.keyCount == 2)
        extendLifetime(ears)
      }
    }
  }

  @Test(arguments: Backend.available)
  func aSweepFindsEveryDeadObserverWhoeverHasLeftBefore(_ backend: Backend) {
    let source = KeyedObservableClass(backend: backend)
    var ears = (0..<100).map { _ in Ear() }
    for (key, ear) in ears.enumerated() { source.addKeyedObserver(key: key, ear) }
    for step in 0..<50 { source.removeObserverFromAllKeys(ears[step * 37 % 100]) }
    withExtendedLifetime(ears) { #expect(source.keyCount == 50) }
    ears = []
    #expect(source.keyCount == 0)
  }

  /// Promise: Memory.
  @Test(arguments: Backend.available)
  func anEmptyKeyGoesThoughAnotherHasItsHash(_ backend: Backend) {
    let (source, keys, log) = (KeyedObservableThreadSafeClass(backend: backend), Census(), Log<Int>())
    let ear = Ear { log.add($0) }
    for id in 0..<3 { source.addKeyedObserver(key: ClashingKey(id, census: keys), ear) }
    source.removeKeyedObserver(key: ClashingKey(0), ear)
    #expect(keys.alive == 2)
    for id in 0..<3 { source.post(id, key: ClashingKey(id)) }
    #expect(log.value == [1, 2])
    extendLifetime(ear)
  }

  /// Promise: Blocked handlers.
  @Test(arguments: Backend.available)
  func aBlockedCallbackHoldsBackOnlyItsOwnHandlerAndKey(_ backend: Backend) {
    let (emitter, gate) = (KeyedEmitter<ClashingKey, Int>(backend: backend), Gate())
    let (own, ownKey, others) = (Census(), Census(), Census())
    let blocker = emitter.subscribe(key: ClashingKey(0, census: ownKey), own.handler { _ in gate.pass() })
    let neighbour = emitter.subscribe(key: ClashingKey(0), others.handler())
    let sender = Worker { emitter.send(0, key: ClashingKey(0)) }
    gate.waitForArrival()
    blocker.cancel()
    neighbour.cancel()
    for id in 1...6000 {
      emitter.subscribe(key: ClashingKey(id, hashes: 9999, census: others), others.handler()).cancel()
    }
    #expect(eventually { others.alive == 0 })
    #expect(own.alive == 1)
    #expect(ownKey.alive == (backend == .dispatch ? 0 : 1))  // The core pins it with its list.
    gate.open()
    sender.join()
    #expect(eventually { own.alive + ownKey.alive == 0 })
    extendLifetime((emitter, blocker))
  }

  @Test(arguments: Flavour.storingClosures)
  func anOwnersDeinitDoesNotHoldBackItsRemovedHandler(_ flavour: Flavour) {
    let (source, census, log, owner) = (Source(flavour), Census(), Log<Int>(), Locked<Ear?>(nil))
    owner.value = Ear({ _ in source.remove(owner.with { $0.take()! }) }, onDeinit: { _ in log.add(census.alive) })
    source.add(owner.value!, keeping: census.member())
    source.send(1)
    #expect(log.value == [0])
  }

  /// Promise: Constant cost.
  @Test(.enabled(if: allocation_counter_is_available()), arguments: Backend.available)
  func observersThatReuseAnAddressDoNotSlowAdding(_ backend: Backend) {
    let (source, live) = (ObservableClass(backend: backend), (0..<16_000).map { _ in Ear() })
    source.addObserver(live)
    var addresses = Set<ObjectIdentifier>(minimumCapacity: 4000)
    let before = allocation_counter_bytes_requested()
    for _ in 0..<4000 {
      let ear = Ear()
      addresses.insert(ObjectIdentifier(ear))
      source.addObserver(ear)
    }
    #expect((allocation_counter_bytes_requested() - before) / 4000 < 4000)
    if backend == .dispatch { #expect(addresses.count < 2000) }  // The core holds on to a dead one's address.
    extendLifetime(live)
  }

  /// Promise: Constant cost.
  @Test(.enabled(if: allocation_counter_is_available()), arguments: Backend.available)
  func leavingAKeyCostsTheSameHoweverManyTheOwnerHas(_ backend: Backend) {
    let (source, ear, keys) = (KeyedObservableClass(backend: backend), Ear(), Array(0..<5000))
    source.addKeyedObserver(keys: keys, ear)
    let before = allocation_counter_bytes_requested()
    source.removeKeyedObserver(keys: keys, ear)
    #expect((allocation_counter_bytes_requested() - before) / 5000 < 4000)
    #expect(source.keyCount == 0)
  }
}
