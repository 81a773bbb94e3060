import Observable

/// Writes that move any entry of a sorted view to any place. The subscriber counts its calls.
enum Views {
  static var scenarios: [Scenario] { [5000, 50_000, 500_000].map { sorted($0) } + [sorted(50_000, isFiltered: true)] }

  /// Scattered, and different for each number below 2^30.
  static func score(_ number: Int) -> Int { number &* 0x2545_F491 & 0x3FFF_FFFF }

  /// Only a key decides it, so that it is known which writes make a call.
  static func isListed(_ key: Int) -> Bool { key % 4 != 0 }

  static func key(of operation: Int, among count: Int) -> Int { score(operation) % count }

  private static func sorted(_ count: Int, isFiltered: Bool = false) -> Scenario {
    Scenario(
      name: "view-\(isFiltered ? "list" : "sorted")-\(Size.text(count))",
      summary:
        "write to a dictionary of \(Size.text(count)) keys under \(isFiltered ? "a filter, a count and " : "")a sorted view",
      expectedSum: { !isFiltered || isListed(key(of: $0, among: count)) ? 1 : 0 },
      library: { backend, _, _ in
        let scores = ObservableDictionary(
          Dictionary(uniqueKeysWithValues: (0..<count).map { ($0, score($0)) }), backend: backend)
        let (view, tally) = (isFiltered ? scores.filter { key, _ in isListed(key) } : scores.readOnly, Tally())
        view.sorted { $0 }.changes.subscribe { tally.add($0.count) }.detach()
        if isFiltered { ReadOnlyValue.computed { view.count }.events.subscribe { _ in }.detach() }
        var serial = count
        return Values.workload(tally) {
          serial += 1
          scores[key(of: $0, among: count)] = score(serial)
        }
      }, baselines: [.lock: { _, _ in HandWrittenLock.sortedArray(count, isFiltered: isFiltered) }])
  }
}
