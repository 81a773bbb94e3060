import Foundation
import Observable
import TestSupport
import Testing

struct TopicTests {
  /// The rule, with no care for speed.
  private func matches(_ pattern: String, _ key: String) -> Bool {
    let (wanted, words) = (pattern.components(separatedBy: "."), key.components(separatedBy: "."))
    let hasTheLength = wanted.last == ">" ? words.count >= wanted.count : words.count == wanted.count
    return hasTheLength && !words.contains("") && zip(wanted, words).allSatisfy { ["*", ">", $1].contains($0) }
  }

  /// Promise: Patterns.
  @Test(arguments: Backend.available)
  func randomPatternsThatComeAndGoMatchAsTheRuleSays(_ backend: Backend) throws {
    // The last four are two pairs of equal strings.
    let words = ["a", "b", "*", "*", ">", "a*", "", "K", "\u{212A}", "\u{E9}", "e\u{301}"]
    for seed in modelSeeds(for: "patterns on \(backend)") {
      var random = SeededGenerator(seed: seed)
      func text() -> String {
        (0...random.below(3)).map { _ in words[random.below(words.count)] }.joined(separator: ".")
      }
      let (bus, log) = (KeyedEmitter<String, Int>(backend: backend), Log<Int>())
      var live: [(name: Int, patterns: [TopicPattern], token: ObserverToken)] = []
      for name in 0..<200 {
        while live.count > (name / 50 % 2 == 0 ? 40 : 2) { live.remove(at: random.below(live.count)) }
        let patterns = (0..<3).compactMap { _ in TopicPattern(validating: text()) }
        live.append((name, patterns, bus.events(matching: patterns).subscribe { _ in log.add(name) }))
        let key = text()
        log.value = []
        bus.send(0, key: key)
        let expected = live.filter { $0.patterns.contains { matches($0.description, key) } }.map(\.name)
        try #require(log.value == expected, "OBSERVABLE_SEED=\(seed), key \(key)")
        try #require(patterns.allSatisfy { $0.matches(key) == matches($0.description, key) }, "OBSERVABLE_SEED=\(seed)")
      }
    }
  }

  @Test func invalidPatternsAreRefusedAndEqualOnesAreEqual() {
    #expect(["", ".", "a.", ".a", "a..b", ">.a", "a.>.b"].compactMap(TopicPattern.init(validating:)).isEmpty)
    #expect(Set<TopicPattern>(["\u{E9}.>", "e\u{301}.>", "e.>"]).count == 2)
  }

  /// Promise: Patterns.
  @Test(arguments: Backend.available)
  func patternsComeBetweenTheKeyAndEveryKeyAndShareOneNotification(_ backend: Backend) {
    let (bus, log, tokens) = (KeyedEmitter<String, Int>(backend: backend), Log<String>(), Log<ObserverToken>())
    tokens.value = [
      bus.events.subscribe { _ in log.add("every") }, bus.events(matching: "a.>").subscribe { _ in log.add("first") },
      bus.events(matching: "a.b").subscribe { _ in log.add("cancelled") },
      bus.events(matching: "*.b").subscribe { _ in log.add("second") }, bus.demand.subscribe { log.add("\($0) \($1)") },
    ]
    #expect(bus.observerCount == 4 && bus.debugDescription.contains("patterns: no owner"))
    tokens.add(
      bus.subscribe(key: "a.b") { [unowned bus] _ in
        tokens.value[2].cancel()
        tokens.add(bus.events(matching: ">").subscribe { _ in log.add("late") })
        tokens.value[4].cancel()
        bus.finish()
        log.add("key")
      })
    for _ in 0..<2 { bus.send(0, key: "a.b") }
    #expect(log.value == ["a.b true", "key", "first", "second", "every"])
  }

  @Test(arguments: Backend.available, ["finish", "release", "owner", "death", "late"])
  func aSubscriptionEndsAsAnyOtherDoes(_ backend: Backend, ending: String) {
    var (bus, owner) = (Optional(KeyedEmitter<String, Int>(backend: backend)), Optional(Ear()))
    let (census, keys, patterns) = (
      Census(), ObservableValue<Set<String>>(["a"]), ObservableValue<Set<TopicPattern>>(["a"])
    )
    if ending == "late" { bus?.finish() }
    for events in [
      bus!.events(matching: "a"), bus!.events(keys: keys.readOnly), bus!.events(matching: patterns.readOnly),
    ] {
      events.subscribe(owner!) { [handler = census.handler()] in handler($1.value) }
    }
    if ending == "finish" { bus?.finish() }
    if ending == "release" { bus = nil }
    if ending == "owner" { bus?.unsubscribe(owner!) }
    if ending == "death" { owner = nil }
    #expect(bus?.observerCount ?? 0 == 0)
    #expect(eventually { census.alive == 0 && keys.observerCount + patterns.observerCount == 0 })
    extendLifetime(owner)
  }

  @Test(arguments: Backend.available)
  func backpressureReachesAPatternsMailbox(_ backend: Backend) async {
    let bus = KeyedEmitter<String, Int>(backend: backend)
    let streams = [bus.events(matching: "*"), bus.events(keys: ["a"]), bus.events].map {
      $0.map(\.value).values(bufferingPolicy: .bufferingOldest(1))
    }
    let readers = streams.map { stream in Task { await stream.all } }
    for value in 0..<200 { await bus.sendWithBackpressure(value, key: "a") }
    bus.finish()
    for reader in readers { #expect(await reader.value == Array(0..<200)) }
  }

  @Test(arguments: Backend.available)
  func oneSubscriptionFollowsASetUntilTheEmitterEnds(_ backend: Backend) async {
    let bus = KeyedEmitter<String, Int>(backend: backend)
    var rooms = Optional(ObservableValue<Set<String>>(["a"], backend: backend))
    let streams = [
      bus.events(keys: rooms!.readOnly),
      bus.events(matching: rooms!.map { Set($0.compactMap(TopicPattern.init(validating:))) }),
    ]
    .map { $0.map { "\($0.key)\($0.value)" }.values() }
    for (step, keys) in [["a"], ["a", "b"], [], ["b"]].enumerated() {
      rooms?.value = Set(keys)
      #expect(bus.keys == Set(keys))
      for key in ["a", "b"] { bus.send(step, key: key) }
    }
    rooms = nil
    bus.send(4, key: "b")
    bus.finish()
    for stream in streams { #expect(await stream.all == ["a0", "a1", "b1", "b3", "b4"]) }
  }

  @Test(arguments: Backend.available)
  func whatStaysInAChangingSetMissesNothing(_ backend: Backend) {
    let (bus, counts, isOver) = (KeyedEmitter<String, Int>(backend: backend), [Locked(0), Locked(0)], Locked(false))
    let (keys, patterns) = (ObservableValue<Set<String>>(["a.b"]), ObservableValue<Set<TopicPattern>>(["a.*"]))
    let tokens = zip([bus.events(keys: keys.readOnly), bus.events(matching: patterns.readOnly)], counts)
      .map { events, count in events.subscribe { _ in count.increment() } }
    let changer = Worker {
      for round in (0...).lazy.prefix(while: { _ in !isOver.value }) {
        keys.value = ["a.b", "c.\(round)"]
        patterns.value = round % 2 == 0 ? ["*.b", ">"] : ["a.*"]
      }
    }
    onThreads(2) { _ in for _ in 0..<2000 { bus.send(0, key: "a.b") } }
    isOver.value = true
    changer.join()
    #expect(counts.map(\.value) == [4000, 4000])
    extendLifetime(tokens)
  }

  @Test func aHundredThousandWordsNeedNoStack() {
    let calls = Locked(0)
    Worker(kilobytesOfStack: 256) {
      let (bus, key) = (KeyedEmitter<String, Int>(), Array(repeating: "a", count: 100_000).joined(separator: "."))
      let pattern = TopicPattern(validating: Array(repeating: "*", count: 100_000).joined(separator: "."))!
      let token = bus.events(matching: pattern).subscribe { _ in calls.increment() }
      for key in [key, key + ".a"] { bus.send(0, key: key) }
      token.cancel()
    }.join()
    #expect(calls.value == 1)
  }

  #if compiler(>=6.3)
    @Test(.withoutSanitizer)
    func anInvalidLiteralStopsWithAMessage() async {
      let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
        _ = "a..b" as TopicPattern
      }
      #expect(message(of: result).contains("'a..b' is no topic pattern"))
    }
  #endif
}
