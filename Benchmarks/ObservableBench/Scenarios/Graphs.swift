import Observable

/// Graphs of derived values over two boxes. An operation writes its number to the left box, and the right one stays 1.
enum Graphs {
  /// Returns the values to subscribe to, once for each time that they are named.
  private typealias Graph = (_ left: ReadOnlyValue<Int>, _ right: ReadOnlyValue<Int>) -> [ReadOnlyValue<Int>]

  static var scenarios: [Scenario] {
    [chain, pair(subscribers: 1), maps, pair(subscribers: 100), ladder, computed, batch, read]
  }

  // The transforms of both sides. They are real calls, or the optimiser would fold a hand-written graph into one sum.

  @inline(never)
  static func add(_ left: Int, _ right: Int) -> Int { left &+ right }

  @inline(never)
  static func subtract(_ left: Int, _ right: Int) -> Int { left &- right }

  private static var chain: Scenario {
    scenario(
      "chain-10", "a chain of 10 maps", sum: { $0 + 10 }, byHand: HandWrittenLock.chain,
      graph: { left, _ in [(0..<10).reduce(left) { value, _ in value.map { add($0, 1) } }] })
  }

  private static func pair(subscribers count: Int) -> Scenario {
    scenario(
      "pair-\(count)", "a combination with another, which has \(count) subscriber\(count == 1 ? "" : "s")",
      sum: { count * ($0 + 1) }, byHand: { HandWrittenLock.pair(subscribers: count) },
      graph: { left, right in Array(repeating: left.combined(with: right) { add($0, $1) }, count: count) })
  }

  private static var maps: Scenario {
    scenario(
      "maps-100", "100 maps, each with a subscriber", sum: { 100 * $0 + 4950 }, byHand: HandWrittenLock.maps,
      graph: { left, _ in (0..<100).map { offset in left.map { add($0, offset) } } })
  }

  /// Each rung is the sum and the difference of the one before, so two rungs double both values.
  private static var ladder: Scenario {
    scenario(
      "diamonds-10", "a ladder of 10 diamonds", sum: { 32 * ($0 + 1) }, byHand: HandWrittenLock.ladder,
      graph: { left, right in
        var (left, right) = (left, right)
        for _ in 0..<10 {
          (left, right) = (left.combined(with: right) { add($0, $1) }, left.combined(with: right) { subtract($0, $1) })
        }
        return [left.combined(with: right) { add($0, $1) }]
      })
  }

  private static var computed: Scenario {
    scenario(
      "computed", "a computed value that reads it and another", sum: { $0 + 1 },
      byHand: { HandWrittenLock.pair(subscribers: 1) },
      graph: { left, right in [.computed { add(left.value, right.value) }] })
  }

  private static var batch: Scenario {
    Scenario(
      name: "derived-batch", summary: "set two ObservableValues in one batch, behind their combination",
      expectedSum: { 2 * $0 },
      library: { backend, _, _ in
        let (left, right, tally) = (ObservableValue(0, backend: backend), ObservableValue(0, backend: backend), Tally())
        left.combined(with: right) { add($0, $1) }.events.subscribe { tally.add($0) }.detach()
        return Values.workload(tally) { operation in
          withBatchedChanges { (left.value, right.value) = (operation, operation) }
        }
      }, baselines: [.lock: { _, _ in HandWrittenLock.batch() }])
  }

  private static var read: Scenario {
    Scenario(
      name: "derived-read", summary: "read the sum of 1,000 ObservableValues, which has a subscriber",
      expectedSum: { _ in 1000 },
      library: { backend, _, _ in
        let boxes = (0..<1000).map { _ in ObservableValue(1, backend: backend).readOnly }
        let (sum, tally) = (ReadOnlyValue.combining(boxes).map { $0.reduce(0, +) }, Tally())
        sum.events.subscribe { _ in }.detach()
        return Values.workload(tally) { _ in tally.add(sum.value) }
      }, baselines: [.lock: { _, _ in HandWrittenLock.keptSum() }])
  }

  private static func scenario(
    _ name: String, _ summary: String, sum: @escaping (Int) -> Int, byHand: @escaping () -> Workload,
    graph: @escaping Graph
  ) -> Scenario {
    Scenario(
      name: "derived-\(name)", summary: "set an ObservableValue behind \(summary)", expectedSum: sum,
      library: { backend, _, _ in
        let (left, right, tally) = (ObservableValue(0, backend: backend), ObservableValue(1, backend: backend), Tally())
        let tokens = graph(left.readOnly, right.readOnly).map { $0.events.subscribe { tally.add($0) } }
        return Values.workload(tally) {
          left.value = $0
          extendLifetime(right)
          extendLifetime(tokens)
        }
      }, baselines: [.lock: { _, _ in byHand() }])
  }
}
