import Observable
import TestSupport
import Testing

/// Every kind of view in one chain, with a subscriber's copy of each, beside a model that computes from nothing.
private final class Views: Sendable {
  private let source: ObservableDictionary<Int, Int>
  private let limit: ObservableValue<Int>
  private let scaled: ReadOnlyDictionary<Int, Int>
  private let groups: GroupedDictionary<Int, Int, Int>
  private let list: SortedView<Int, Int>
  private let total: ReadOnlyValue<Int>

  struct Copies: Equatable {
    var scaled: [Int: Int] = [:]
    var counts: [Int: Int] = [:]
    var twoKeys: [Int: Int] = [:]
    var oneKey: Int?
    var ranks: [Int] = []
    var listed: [Int: Int] = [:]
    var total = 0
    var misfits = 0
  }

  init(_ backend: Backend) {
    (source, limit) = (ObservableDictionary(backend: backend), ObservableValue(50, backend: backend))
    scaled = source.filter(with: limit.readOnly) { limit, _, value in value < limit }.mapValues { $0 * 7 }
    groups = scaled.grouped { $0 % 3 }
    list = groups[1].sorted(by: { $0 / 40 }, descending: true)
    total = groups[0].reduced(into: 0) { $0 += ($1.newValue ?? 0) - ($1.oldValue ?? 0) }
  }

  var truth: Copies {
    let scaled = source.snapshot.filter { $1 < limit.value }.mapValues { $0 * 7 }
    let listed = scaled.filter { $1 % 3 == 1 }
    return Copies(
      scaled: scaled, counts: Dictionary(grouping: scaled.values) { $0 % 3 }.mapValues(\.count),
      twoKeys: scaled.filter { key, _ in key < 2 }, oneKey: scaled[2],
      ranks: listed.values.map { $0 / 40 }.sorted(by: >),
      listed: listed, total: scaled.values.filter { $0 % 3 == 0 }.reduce(0, +))
  }

  var reads: Copies {
    let rows = list.snapshot
    return Copies(
      scaled: scaled.snapshot, counts: groups.counts.snapshot,
      twoKeys: [0: scaled[0], 1: scaled[1]].compactMapValues { $0 }, oneKey: scaled.value(for: 2).value,
      ranks: rows.map { $0.value / 40 }, listed: Dictionary(uniqueKeysWithValues: rows.map { ($0.key, $0.value) }),
      total: total.value)
  }

  func follow() -> (copies: Locked<Copies>, tokens: [ObserverToken]) {
    let (copies, rows) = (Locked(Copies()), Locked<[(key: Int, value: Int)]>([]))
    func copy(
      _ changes: Events<DictionaryChanges<Int, Int>>, to path: any WritableKeyPath<Copies, [Int: Int]> & Sendable
    )
      -> ObserverToken
    {
      changes.subscribe { changes in
        copies.with { copies in
          copies.misfits += changes.count { copies[keyPath: path][$0.key] != $0.oldValue }
          changes.apply(to: &copies[keyPath: path])
        }
      }
    }
    let isInStep = ReadOnlyValue.computed { [self] in truth == reads }
    let tokens = [
      copy(scaled.changes, to: \.scaled), copy(groups.counts.changes, to: \.counts),
      copy(scaled.changes(keys: [0, 1]), to: \.twoKeys),
      scaled.events(key: 2).subscribe { value in copies.with { $0.oneKey = value } },
      total.events.subscribe { total in copies.with { $0.total = total } },
      isInStep.events.subscribe { if !$0 { copies.with { $0.misfits += 1 } } },
      list.changes.subscribe { changes in
        rows.with { changes.apply(to: &$0) }
        copies.with {
          $0.ranks = rows.value.map { $0.value / 40 }
          $0.listed = Dictionary(uniqueKeysWithValues: rows.value.map { ($0.key, $0.value) })
        }
      },
    ]
    return (copies, tokens)
  }

  func edit(_ random: inout SeededGenerator) {
    let edits = (0..<3).map { _ in (key: random.below(12), value: random.below(4) == 0 ? nil : random.below(100)) }
    let newLimit = random.below(100)
    switch random.below(8) {
    case 0: limit.value = newLimit
    case 1: source.modify { for (key, value) in edits { $0[key] = value } }
    case 2:
      withBatchedChanges {
        for (key, value) in edits { source[key] = value }
        limit.value = newLimit
      }
    default: source[edits[0].key] = edits[0].value
    }
  }
}

/// Promise: One moment.
/// Promise: Cost of a write.
struct ViewModelTests {
  @Test(arguments: Backend.available)
  func chainedViewsAgreeWithComputingAfresh(_ backend: Backend) throws {
    for seed in modelSeeds(for: "views on \(backend)") {
      var (random, views) = (SeededGenerator(seed: seed), Views(backend))
      for _ in 0..<2 {
        views.edit(&random)
        try #require(views.reads == views.truth, "OBSERVABLE_SEED=\(seed)")
        let (copies, tokens) = views.follow()
        for _ in 0..<30 {
          views.edit(&random)
          try #require(copies.value == views.truth && views.reads == views.truth, "OBSERVABLE_SEED=\(seed)")
        }
        extendLifetime(tokens)
      }
    }
  }

  @Test(arguments: Backend.available)
  func theyDoSoUnderRacingWritersAndLateSubscribers(_ backend: Backend) {
    for seed in modelSeeds(for: "racing views on \(backend)") {
      let (views, followers) = (Views(backend), Log<(copies: Locked<Views.Copies>, tokens: [ObserverToken])>())
      onThreads(3) { thread in
        var random = SeededGenerator(seed: seed &* 3 &+ UInt64(thread))
        for step in 0..<24 {
          views.edit(&random)
          if step == thread * 8 { followers.add(views.follow()) }
        }
      }
      #expect(followers.value.allSatisfy { $0.copies.value == views.truth }, "OBSERVABLE_SEED=\(seed)")
    }
  }
}
