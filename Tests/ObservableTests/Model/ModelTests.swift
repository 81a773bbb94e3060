import Foundation
import Observable
import TestSupport
import Testing

/// Does random things to a system, from its callbacks and from `deinit` too, and writes down what happens. Two systems
/// that behave alike draw the same numbers, and so write the same.
private final class Driver: @unchecked Sendable {
  private let keys: [AnyHashable] =
    [1, UInt8(1), 1.0, 2, 2.5, "a", Substring("a"), "caf\u{e9}", "cafe\u{301}", "a key that is too long to be inline"]
    + (0..<6).map { ClashingKey($0, hashes: 2) }
  private let system: any System
  private var random: SeededGenerator
  private var ears: [Ear?] = Array(repeating: nil, count: 24)
  private var cancellers: [() -> Void] = []
  private var mailboxes: [(drain: () -> Void, cancel: () -> Int)] = []
  private var (lastName, depth, budget) = (0, 0, 0)
  private var events: [String] = []

  init(_ system: any System, seed: UInt64) { (self.system, random) = (system, SeededGenerator(seed: seed)) }

  static func events(of system: any System, seed: UInt64) -> [String] {
    let driver = Driver(system, seed: seed)
    return driver.run(steps: 1500)
  }

  private func run(steps: Int) -> [String] {
    for _ in 0..<steps {
      budget = 30
      switch random.below(100) {
      case 0..<2: system.drainQueue()
      case 2..<4: mailboxes.randomElement(using: &random)?.drain()
      case 4: finishAKey()
      default: act()
      }
    }
    budget = 0
    let result = events
    for cancel in cancellers { cancel() }
    for mailbox in mailboxes { _ = mailbox.cancel() }
    while let ear = ears.popLast() { extendLifetime(ear) }
    return result
  }

  /// What a deinit finds half-way through a finish is no promise, so these do nothing.
  private func finishAKey() {
    budget = 0
    system.finish(key: ClashingKey(random.below(8), hashes: 3))
  }

  private func happened(_ event: String) {
    events.append(event)
    if depth < 5, random.below(3) == 0 { act() }
  }

  private func act() {
    guard budget > 0 else { return }
    budget -= 1
    depth += 1
    defer { depth -= 1 }
    lastName += 1
    let (name, slot, key) = (lastName, random.below(ears.count), keys[random.below(keys.count)])
    let (optionalKey, emitterKey) = (random.below(5) == 0 ? nil : key, ClashingKey(random.below(8), hashes: 3))
    switch random.below(100) {
    case 0..<25: system.add(ear(at: slot), key: optionalKey)
    case 25..<35: system.remove(ear(at: slot), key: optionalKey)
    case 35..<37: system.removeFromAllKeys(ear(at: slot))
    case 37..<52: system.post(name, key: optionalKey)
    case 52..<57: extendLifetime(ears[slot].take())
    case 57..<66: subscribe(name, key: emitterKey)
    case 66..<74: if !cancellers.isEmpty { cancellers.remove(at: random.below(cancellers.count))() }
    case 74..<80: system.subscribe(ear(at: slot), key: emitterKey)
    case 80..<83: system.unsubscribe(ear(at: slot), key: optionalKey == nil ? nil : emitterKey)
    case 83..<97: system.send(name, key: emitterKey)
    case 97 where slot == 0: system.removeAll()
    case 98 where mailboxes.count > 3: events.append("dropped \(mailboxes.remove(at: slot % 4).cancel())")
    case 98:
      mailboxes.append(
        system.subscribe(key: slot < 8 ? nil : emitterKey, keepsNewest: slot % 2 == 0, bound: 1 + slot % 3) {
          [weak self] in
          self?.events.append("mailbox \(name) heard \($0)")
        })
    default: events.append("counts \(system.counts(key: key, emitterKey: emitterKey))")
    }
  }

  private func ear(at slot: Int) -> Ear {
    if let ear = ears[slot] { return ear }
    let name = lastName
    let ear = Ear(
      { [weak self] in self?.happened("ear \(name) heard \($0)") },
      onDeinit: { [weak self] _ in self?.happened("ear \(name) died") })
    ears[slot] = ear
    return ear
  }

  /// A queued handler runs on another thread, so it only writes down that it ran.
  private func subscribe(_ name: Int, key: ClashingKey) {
    let (once, queued) = (random.below(3) == 0, random.below(4) == 0)
    let note: @Sendable (String) -> Void = { [weak self] in
      if queued { self?.events.append($0) } else { self?.happened($0) }
    }
    let member = OnRelease { note("handler \(name) released") }
    let cancel = system.subscribe(key: key, once: once, queued: queued) {
      member.touch()
      note("handler \(name) heard \($0)")
    }
    cancellers.append(cancel)
  }
}

/// `OBSERVABLE_SEED` repeats a run, and `OBSERVABLE_RUNS` says how many seeds to try from there.
func modelSeeds(for subject: String) -> Range<UInt64> {
  let environment = ProcessInfo.processInfo.environment
  let first = environment["OBSERVABLE_SEED"].flatMap(UInt64.init) ?? .random(in: 0..<1 << 48)
  print("Model tests of \(subject) start at OBSERVABLE_SEED=\(first)")
  return first..<first + (environment["OBSERVABLE_RUNS"].flatMap(UInt64.init) ?? 10)
}

struct ModelTests {
  @Test func everyBackendBehavesAsTheModelDoes() throws {
    for seed in modelSeeds(for: "tables") {
      let expected = Driver.events(of: Reference(), seed: seed)
      try #require(expected.count > 500, "OBSERVABLE_SEED=\(seed)")
      for backend in Backend.available {
        let events = Driver.events(of: Library(backend: backend), seed: seed)
        let agreed = zip(events, expected).prefix { $0 == $1 }.count
        try #require(
          Array(events.dropFirst(agreed).prefix(3)) == Array(expected.dropFirst(agreed).prefix(3)),
          "\(backend) differs at event \(agreed) with OBSERVABLE_SEED=\(seed)")
      }
    }
  }
}
