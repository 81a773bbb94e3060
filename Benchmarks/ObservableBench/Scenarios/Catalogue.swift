import Foundation

/// Every scenario. Their names are part of the JSON report.
enum Catalogue {
  static func scenarios(for arguments: Arguments) throws(Failure) -> [Scenario] {
    let candidates = arguments.shape.map(custom) ?? all.filter { $0.isQuick || !arguments.isQuick }
    func matches(_ scenario: Scenario, _ filter: String) -> Bool {
      scenario.name.lowercased().contains(filter.lowercased())
    }
    if let useless = arguments.filters.first(where: { filter in !candidates.contains { matches($0, filter) } }) {
      throw Failure(
        message: "--filter '\(useless)' matches no scenario\(arguments.isQuick ? " of --quick" : ""); see --list")
    }
    return candidates.filter { scenario in
      arguments.filters.isEmpty || arguments.filters.contains { matches(scenario, $0) }
    }
  }

  static var all: [Scenario] { notifications + threads + families + memberships }

  private static func custom(_ shape: Shape) -> [Scenario] {
    let size =
      "\(Size.text(shape.observers))-observers\(shape.keys.map { "-\(Size.text($0))-keys" } ?? "")-\(shape.threads)-threads"
    return [weak("custom-\(size)", shape), emitter("emitter-custom-\(size)", shape)]
  }

  private static var notifications: [Scenario] {
    var strings = Scenario(
      name: "string-keys-1k", summary: "withKeyedObservers to 1 weak observer under 1 of 1k String keys",
      shape: Shape(keys: 1000), isQuick: true, library: { Notifying.weakObservers($0, $1, $2, keys: Keys.strings($1)) })
    strings.baselines = [
      .lock: { HandWrittenLock.weakObservers($0, $1, keys: Keys.strings($0)) },
      .notificationCenter: Alternatives.notificationCenter, .bareLoop: Alternatives.bareLoop,
    ]
    var churn = weak("churn-10", Shape(observers: 10), note: ", while another thread adds and removes")
    churn.hasChurn = true
    churn.baselines = [.lock: HandWrittenLock.weakObservers]
    return [1, 10, 100].map { weak("fan-out-\($0)", Shape(observers: $0), quick: true) }
      + [
        weak("int-keys-1k", Shape(keys: 1000), quick: true), strings, weak("int-keys-1M", Shape(keys: 1_000_000)),
        churn,
      ]
      + [1, 10, 100].map { emitter("emitter-fan-out-\($0)", Shape(observers: $0), quick: true) }
      + [
        emitter("emitter-int-keys-1k", Shape(keys: 1000), quick: true),
        emitter("emitter-int-keys-1M", Shape(keys: 1_000_000)),
      ]
  }

  private static var threads: [Scenario] {
    [
      weak("int-keys-1k-threads-2", Shape(keys: 1000, threads: 2), quick: true),
      weak("fan-out-10-threads-2", Shape(observers: 10, threads: 2)),
    ]
      + [2, 4, 8, 16].map {
        emitter("emitter-fan-out-10-threads-\($0)", Shape(observers: 10, threads: $0), quick: $0 == 2)
      }
  }

  private static var families: [Scenario] {
    let ten = Shape(observers: 10)
    let lock: [Contender: (Shape, [Receiver]) -> Workload] = [.lock: HandWrittenLock.weakObservers]
    let property = lock.merging([.observation: Alternatives.observation]) { first, _ in first }
    return [
      Scenario(
        name: "value-10", summary: "set an ObservableValue with 10 owners", shape: ten, library: Notifying.value,
        baselines: property),
      Scenario(
        name: "subject-10", summary: "send to a Subject's 10 observers", shape: ten, library: Notifying.subject,
        baselines: lock),
      Scenario(
        name: "quick-10", summary: "report to a ReportTable's 10 observers", shape: ten, library: Notifying.quick,
        baselines: lock),
      Scenario(
        name: "key-path-10", summary: "set a property with 10 key-path observers", shape: ten,
        library: Notifying.keyPath, baselines: property),
      Scenario(
        name: "queued-10", summary: "send to 10 closures on a serial queue, and wait for them", shape: ten,
        library: Notifying.queued,
        baselines: [.lock: HandWrittenLock.queued]),
    ]
  }

  private static var memberships: [Scenario] {
    let ten = Shape(observers: 10)
    let single = [
      Scenario(
        name: "add-remove", summary: "add a 10th weak observer and remove it", shape: ten, isQuick: true,
        expectedSum: Membership.expectedSumOneAtATime(ten), library: { Membership.weakObservers($0).oneAtATime($2) },
        baselines: [.lock: { HandWrittenLock.membership().oneAtATime($1) }]),
      Scenario(
        name: "subscribe-cancel", summary: "subscribe a 10th closure and cancel it", shape: ten,
        expectedSum: Membership.expectedSumOneAtATime(ten), library: { Membership.closures($0).oneAtATime($2) }),
    ]
    return single
      + [1000, 10_000, 100_000, 1_000_000].map { count in
        Scenario(
          name: "add-remove-\(Size.text(count))",
          summary: "one observer's share of adding \(Size.text(count)), notifying once and removing them",
          shape: Shape(observers: count), batch: count, library: { Membership.weakObservers($0).allAtOnce($2) },
          // Removal from an array is linear, so larger sizes would take minutes.
          baselines: count <= 10_000 ? [.lock: { HandWrittenLock.membership().allAtOnce($1) }] : [:])
      }
  }

  private static func weak(_ name: String, _ shape: Shape, quick: Bool = false, note: String = "") -> Scenario {
    Scenario(
      name: name,
      summary: summary(shape.keys == nil ? "withObservers" : "withKeyedObservers", "weak observer", shape) + note,
      shape: shape, isQuick: quick, library: Notifying.weakObservers,
      baselines: baselines(shape, lock: HandWrittenLock.weakObservers))
  }

  private static func emitter(_ name: String, _ shape: Shape, quick: Bool = false) -> Scenario {
    Scenario(
      name: name, summary: summary("send", "closure", shape), shape: shape, isQuick: quick, library: Notifying.closures,
      baselines: baselines(shape, lock: HandWrittenLock.closures))
  }

  private static func baselines(
    _ shape: Shape, lock: @escaping (Shape, [Receiver]) -> Workload
  ) -> [Contender: (Shape, [Receiver]) -> Workload] {
    var baselines: [Contender: (Shape, [Receiver]) -> Workload] = [.lock: lock, .bareLoop: Alternatives.bareLoop]
    // NotificationCenter has no Int keys, and is too slow to set up with very many observers.
    if shape.keys == nil, shape.observers <= 10_000 { baselines[.notificationCenter] = Alternatives.notificationCenter }
    return baselines
  }

  private static func summary(_ call: String, _ observer: String, _ shape: Shape) -> String {
    "\(call) to \(Size.text(shape.observers)) \(observer)\(shape.observers == 1 ? "" : "s")"
      + (shape.keys.map { " under 1 of \(Size.text($0)) Int keys" } ?? "")
      + (shape.threads == 1 ? "" : ", from \(shape.threads) threads")
  }
}
