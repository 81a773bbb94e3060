import Observable
import TestSupport
import Testing

/// The tables by which a writer finds a key, and an owner's registrations, at sizes that make them grow and shrink.
struct IndexTests {
  @Test(arguments: Backend.available, [1, 3, 200])
  func anOwnersRegistrationsAreFoundWhicheverWentFirst(_ backend: Backend, ownerCount: Int) {
    let seed = UInt64.random(in: 0..<1 << 48)
    var random = SeededGenerator(seed: seed)
    let (emitter, owners, log) = (
      KeyedEmitter<Int, Int>(backend: backend), (0..<ownerCount).map { _ in Ear() }, Log<Int>()
    )
    var live: [(name: Int, owner: Int, key: Int, token: ObserverToken)] = []
    for name in 0..<6000 {
      let (owner, key, isGrowing) = (random.below(ownerCount), random.below(8), name % 2000 < 1200)
      switch random.below(100) {
      case 0..<(isGrowing ? 80 : 20):
        live.append((name, owner, key, emitter.events(key: key).subscribe(owners[owner]) { _, _ in log.add(name) }))
      case 98:
        emitter.unsubscribe(owners[owner], key: key)
        live.removeAll { $0.owner == owner && $0.key == key }
      case 99 where !isGrowing:
        emitter.unsubscribe(owners[owner])
        live.removeAll { $0.owner == owner }
      default:
        if !live.isEmpty { live.remove(at: random.below(live.count)).token.cancel() }
      }
      guard name % 50 == 0 else { continue }
      log.value = []
      emitter.send(0, key: key)
      #expect(log.value == live.filter { $0.key == key }.map(\.name), "seed \(seed)")
    }
    for owner in owners { for key in 0..<8 { emitter.unsubscribe(owner, key: key) } }
    #expect(emitter.observerCount == 0, "seed \(seed)")
  }

  /// Some of so many keys share a slot, and those that come back may find it free.
  @Test(arguments: Backend.available)
  func everyKeyIsFoundOnceAsKeysComeAndGo(_ backend: Backend) {
    let (emitter, log, all) = (KeyedEmitter<Int, Int>(backend: backend), Log<Int>(), 0..<4000)
    var tokens: [Int: [ObserverToken]] = [:]
    for stride in [2, 3, 5, 4000] {
      for key in all { tokens[key, default: []].append(emitter.subscribe(key: key) { log.add($0) }) }
      for key in all where key % stride != 0 { tokens[key] = nil }
      log.value = []
      for key in all { emitter.send(key, key: key) }
      #expect(log.value == all.flatMap { key in tokens[key, default: []].map { _ in key } })
      #expect(emitter.keys == Set(tokens.keys))
      #expect(emitter.keyCount == tokens.count)
    }
  }
}
