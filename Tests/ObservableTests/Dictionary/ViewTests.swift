import Observable
import TestSupport
import Testing

struct ViewTests {
  private func text(_ changes: SortedChanges<String, Double>) -> String {
    changes.map {
      switch $0 {
      case .reset(let entries): "reset \(entries.map(\.key).joined())"
      case .insert(let key, _, let position): "+\(key)\(position)"
      case .remove(let key, let position): "-\(key)\(position)"
      case .update(let key, _, let position): "=\(key)\(position)"
      case .move(let key, _, let from, let to): "\(key)\(from)>\(to)"
      }
    }.joined(separator: " ")
  }

  @Test(arguments: Backend.available)
  func aChangeOutsideAViewCallsNobodyAndANewStateIsOneChange(_ backend: Backend) {
    let (stock, limit, log) = (ObservableDictionary(["a": 1], backend: backend), ObservableValue(5), Log<String>())
    let low = stock.filter(with: limit.readOnly) { limit, _, count in count < limit }
    let tokens = [
      low.changes.subscribe { log.add("\($0)") }, low.events(key: "b").subscribe { log.add("b \($0 ?? 0)") },
    ]
    stock["b"] = 7
    limit.value = 6
    limit.value = 9
    stock["b"] = 7
    limit.value = 10
    #expect(log.value == [#"["a": nil -> 1]"#, "b 0", #"["b": nil -> 7]"#, "b 7", #"["b": 7 -> 7]"#, "b 7"])
    extendLifetime(tokens)
  }

  @Test(arguments: [false, true])
  func aSortedViewGivesEditsKeepsTiesAndPutsNaNLast(descending: Bool) {
    let sign = descending ? -1.0 : 1
    let (scores, log) = (ObservableDictionary(["a": 1 * sign, "b": 2 * sign]), Log<String>())
    let list = scores.sorted(by: { $0 }, descending: descending)
    let token = list.changes.subscribe { log.add(text($0)) }
    let earlier = list.snapshot
    for (key, score) in [("n", .nan), ("c", 1), ("a", 1), ("b", 0), ("n", .nan), ("c", nil)] as [(String, Double?)] {
      scores[key] = score.map { $0 * sign }
    }
    #expect(log.value == ["reset ab", "+n2", "+c1", "=a0", "b2>0", "=n3", "-c2"])
    #expect(earlier.map(\.key) == ["a", "b"] && list.snapshot.reversed().map(\.key) == ["n", "a", "b"])
    #expect(["b", "n", "c"].map(list.position) == [0, 2, nil])
    token.cancel()
  }

  @Test func ranksThatContradictEachOtherLoseNoKey() {
    struct Coin: Comparable {
      static func == (_: Coin, _: Coin) -> Bool { .random() }
      static func < (_: Coin, _: Coin) -> Bool { .random() }
    }
    let source = ObservableDictionary(Dictionary(uniqueKeysWithValues: (0..<300).map { ($0, 0) }))
    let (list, rows) = (source.sorted { _ in Coin() }, Locked<[(key: Int, value: Int)]>([]))
    let token = list.changes.subscribe { changes in rows.with { changes.apply(to: &$0) } }
    for key in 0..<400 { source[key] = key % 2 == 0 ? nil : 1 }
    #expect(rows.value.map(\.key).sorted() == source.keys.sorted() && rows.value.map(\.key) == list.snapshot.map(\.key))
    token.cancel()
  }

  @Test func aChangeOfManyEntriesIsAResetThatKeepsTies() {
    let (source, kinds) = (ObservableDictionary<Int, Int>(), Log<Int>())
    let list = source.sorted { $0 / 10 }
    let token = list.changes.subscribe { kinds.add($0.count) }
    for key in (0..<100).reversed() { source[key] = 0 }
    source.modify { for key in 0..<100 { $0[key] = 1 } }
    #expect(kinds.value.last == 1 && list.snapshot.map(\.key) == (0..<100).reversed())
    token.cancel()
  }

  @Test func aWriteRunsEachClosureOnceAndTouchesNoOtherKeysSubscriber() {
    let (source, runs, calls) = (ObservableDictionary([0: 0, 1: 0]), Locked(0), Log<Int>())
    let view = source.mapValues { $0 + 0 * runs.increment() }
    let tokens =
      [0, 1].map { key in view.events(key: key).subscribe { _ in calls.add(key) } }
      + [
        view.changes.subscribe { _ in },
        ReadOnlyValue.computed { view[1]! + view.count }.events.subscribe { _ in calls.add(2) },
      ]
    source[0] = 5
    #expect(view[0] == 5 && view.count == 2 && view.sorted { $0 }.position(of: 0) == 1)
    #expect(runs.value == 3 && calls.value == [0, 1, 2, 0])
    extendLifetime(tokens)
  }

  @Test func aKeyOfAViewCountsForDemandAndOtherwiseComputesOnlyItself() {
    let (source, runs, log) = (ObservableDictionary([0: 0, 1: 1]), Locked(0), Log<Int>())
    let view = source.mapValues { $0 + 0 * runs.increment() }
    #expect(view[1] == 1 && runs.value == 1)
    let feed = source.demand.subscribe { log.add($1 ? $0 : -$0) }
    view.events(key: 7).subscribe { _ in }.cancel()
    #expect(log.value == [7, -7])
    feed.cancel()
  }

  @Test(arguments: Backend.available)
  func aViewKeepsNoOldValueAndNothingOnceItIsLeft(_ backend: Backend) {
    let (source, sources, results) = (ObservableDictionary<Int, OnRelease>(backend: backend), Census(), Census())
    let view = source.mapValues { _ in results.member() }
    // The last has left the view, and is kept only by the source that it is merged with.
    let other = Emitter<Int>()
    let tokens = [
      view.sorted { _ in 0 }.changes.subscribe { _ in }, view.events(key: 1).subscribe { _ in },
      view.filter { _, _ in true }.changes.map(\.count).prefix(1).merged(with: other.events).subscribe { _ in },
    ]
    for key in 0..<200 { source[key % 100] = sources.member() }
    #expect(sources.alive == 100 && results.alive == 100)
    source.modify { for key in 1..<100 { $0[key] = nil } }
    #expect(sources.alive == 1 && results.alive == 1)
    for token in tokens { token.cancel() }
    #expect(results.alive == 0)
    extendLifetime(other)
  }

  @Test func aViewEndsWithItsSource() async {
    var source = Optional(ObservableDictionary([1: 1]))
    let (changes, key) = (
      source!.mapValues { -$0 }.changes.values(), source!.grouped { $0 }.counts.events(key: 2).values()
    )
    source?[1] = 2
    source = nil
    #expect(await changes.all.map(\.description) == ["[1: nil -> -1]", "[1: -1 -> -2]"])
    #expect(await key.all == [nil, 1])
  }

  @Test func aLongChainOfViewsNeedsNoStack() {
    let log = Log<Int?>()
    Worker(kilobytesOfStack: 512) {
      let source = ObservableDictionary([0: 0])
      let last = (0..<3000).reduce(source.readOnly) { view, _ in view.mapValues { $0 + 1 } }
      last.events(key: 0).subscribe(log.add).detach()
      source[0] = 1
    }.join()
    #expect(log.value == [3000, 3001])
  }
}
