import Observable

/// Sends that pass through patterns or operators.
enum Topics {
  /// Patterns of four shapes, and 100 keys that each match one of them.
  struct Subjects {
    let patterns: [String]
    let keys: [String]

    init(_ count: Int) {
      let shapes = ["sales.store#.*.done", "sales.store#.>", "*.store#.*.done", "sales.store#.*.*"]
      patterns = (0..<count).map { shapes[$0 % shapes.count].replacing("#", with: "\($0)") }
      keys = (0..<100).map { "sales.store\($0 * 7919 % count).\(4_000_000 + $0).done" }
    }
  }

  static var scenarios: [Scenario] {
    [10, 1000, 100_000].map { patterns($0) } + [patterns(1000, threads: 2), operators]
  }

  private static func patterns(_ count: Int, threads: Int = 1) -> Scenario {
    Scenario(
      name: "patterns-\(Size.text(count))\(threads == 1 ? "" : "-threads-\(threads)")",
      summary: "send with a key that matches one of \(Size.text(count)) patterns", shape: Shape(threads: threads),
      expectedSum: { _ in 1 },
      library: { backend, _, _ in
        let (bus, subjects) = (KeyedEmitter<String, Tick>(backend: backend), Subjects(count))
        for text in subjects.patterns {
          bus.events(matching: TopicPattern(validating: text)!).subscribe { $0.value.sum.pointee &+= 1 }.detach()
        }
        return Workload { operations, tick in
          for index in operations { bus.send(tick, key: subjects.keys[index % 100]) }
        }
      }, baselines: [.lock: { _, _ in HandWrittenLock.scan(Subjects(count)) }])
  }

  private static var operators: Scenario {
    Scenario(
      name: "operators", summary: "send through filter, map and removeDuplicates to 1 closure",
      expectedSum: { $0 % 8 == 0 ? 0 : $0 * 3 },
      library: { backend, _, _ in
        let (emitter, tally) = (Emitter<Int>(backend: backend), Tally())
        emitter.events.filter { $0 % 8 != 0 }.map { $0 * 3 }.removeDuplicates().subscribe { tally.add($0) }.detach()
        return Values.workload(tally) { emitter.send($0) }
      }, baselines: [.lock: { _, _ in HandWrittenLock.operators() }])
  }
}
