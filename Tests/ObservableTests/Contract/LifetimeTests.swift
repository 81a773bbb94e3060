import CAllocationCounter
import Foundation
import Observable
import TestSupport
import Testing

struct LifetimeTests {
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

  @Test(arguments: Flavour.all)
  func aNewObjectAtADeadOnesAddressIsAStranger(_ flavour: Flavour) {
    let (source, log) = (Source(flavour), Log<Int>())
    for round in 0..<100 {
      source.add(Ear { _ in log.add(-1) })
      let newcomer = Ear { log.add($0) }
      if round % 2 == 0 { source.add(newcomer) }
      source.send(round)
      extendLifetime(newcomer)
    }
    #expect(log.value == Array(stride(from: 0, to: 100, by: 2)))
  }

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

  @Test(.enabled(if: allocation_counter_is_available()), arguments: Flavour.all(of: [.keyedClass]))
  func aTableThatEmptiesGivesItsMemoryBack(_ flavour: Flavour) async {
    await #expect(processExitsWith: .success) { [flavour] in
      let (source, ears) = (KeyedObservableClass(backend: flavour.backend), (0..<8000).map { _ in Ear() })
      func fillAndEmpty(_ source: KeyedObservableClass) -> Int {
        for (key, ear) in ears.enumerated() { source.addKeyedObserver(keys: [key, -1], ear) }
        let full = allocation_counter_bytes_in_use()
        for ear in ears.dropFirst() { source.removeObserverFromAllKeys(ear) }
        return full
      }
      _ = fillAndEmpty(KeyedObservableClass(backend: flavour.backend))  // Gives the observers their side tables.
      let before = allocation_counter_bytes_in_use()
      #expect(fillAndEmpty(source) - before > 2_000_000)
      #expect(allocation_counter_bytes_in_use() - before < 40_000)
      #expect(source.keyCount == 2)
      extendLifetime(ears)
    }
  }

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

  @Test(.enabled(if: allocation_counter_is_available()), arguments: Backend.available)
  func observersThatReuseAnAddressDoNotSlowAdding(_ backend: Backend) {
    let (source, live) = (ObservableClass(backend: backend), (0..<16_000).map { _ in Ear() })
    source.addObserver(live)
    let before = allocation_counter_bytes_requested()
    for _ in 0..<4000 { source.addObserver(Ear()) }
    #expect((allocation_counter_bytes_requested() - before) / 4000 < 4000)
    extendLifetime(live)
  }

  @Test(arguments: Backend.available)
  func teardownDoesNotRecurseThroughDeinitsThatCancel(_ backend: Backend) {
    let (census, tokens) = (Census(), Log<ObserverToken>())
    let worker = Worker(megabytesOfStack: 1) {
      let emitter = Emitter<Int>(backend: backend)
      for index in 0..<20_000 {
        let member = OnRelease { tokens.with { $0.dropFirst(index + 1).first }?.cancel() }
        tokens.add(emitter.subscribe(census.handler { _ in member.touch() }))
      }
    }
    worker.join()
    #expect(census.alive == 0)
  }

  @Test(arguments: Backend.available)
  func teardownDoesNotRecurse(_ backend: Backend) {
    let census = Census()
    let worker = Worker(megabytesOfStack: 1) {
      let emitter = Emitter<Int>(backend: backend)
      var previous: ObserverToken?
      for _ in 0..<20_000 {
        previous = emitter.subscribe(census.handler { [previous] _ in extendLifetime(previous) })
        emitter.subscribe(census.handler()).detach()
      }
      previous = nil
      extendLifetime(emitter)
    }
    worker.join()
    #expect(census.alive == 0)
  }
}
