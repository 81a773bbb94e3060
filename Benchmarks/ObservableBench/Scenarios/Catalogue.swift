import Foundation
import Observable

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

  static var all: [Scenario] {
    let groups: KeyValuePairs<String, [Scenario]> = [
      "Notifying": notifications, "Kinds of key": keyKinds, "Several threads": threads, "Other families": families,
      "Patterns and operators": Topics.scenarios, "Values": values, "Derived values": Graphs.scenarios,
      "Dictionaries": Dictionaries.scenarios, "Views": Views.scenarios, "Payloads": Payloads.scenarios,
      "Delivery elsewhere": deliveries, "Adding and removing": memberships,
    ]
    return groups.flatMap { group, scenarios in
      scenarios.map { scenario in
        var scenario = scenario
        scenario.group = group
        return scenario
      }
    }
  }

  private static let ten: Shape = Shape(observers: 10)

  private static func custom(_ shape: Shape) -> [Scenario] {
    let parts: [String?] = [
      "custom-\(Size.text(shape.observers))-observers", shape.keys.map(Size.text),
      shape.keyKind == .int ? nil : shape.keyKind.rawValue, shape.keys == nil ? nil : "keys",
      "\(shape.threads)-threads", shape.destination == .immediate ? nil : shape.destination.rawValue,
      shape.hasChurn ? "churn" : nil, shape.hasSideTables ? "side-tables" : nil,
      shape.idleThreads == 0 ? nil : "\(shape.idleThreads)-idle",
    ]
    let name = parts.compactMap { $0 }.joined(separator: "-")
    // The classes have no mailboxes.
    return (shape.destination == .immediate ? [Scenario(name, .class, shape)] : [])
      + [Scenario("emitter-\(name)", .emitter, shape)]
  }

  private static var notifications: [Scenario] {
    let groups: [[Scenario]] = [
      [1, 10, 100].map { Scenario("fan-out-\($0)", .class, Shape(observers: $0), isQuick: true) },
      [
        Scenario("side-tables-1", .class, Shape(hasSideTables: true)),
        Scenario("side-tables-10", .class, Shape(observers: 10, hasSideTables: true), isQuick: true),
        Scenario("int-keys-1k", .class, Shape(keys: 1000), isQuick: true),
        Scenario("string-keys-1k", .class, Shape(keys: 1000, keyKind: .string), isQuick: true),
        Scenario("int-keys-1M", .class, Shape(keys: 1_000_000)),
        Scenario("churn-10", .class, Shape(observers: 10, hasChurn: true)),
        Scenario(
          name: "mixed-protocols-10", summary: "withObservers to the 5 of 10 weak observers that have the protocol",
          shape: Shape(observers: 5), library: Notifying.mixedProtocols,
          // By hand, each protocol has a list of its own.
          baselines: [.lock: HandWrittenLock.weakObservers]),
      ],
      [1, 10, 100].map { Scenario("emitter-fan-out-\($0)", .emitter, Shape(observers: $0), isQuick: true) },
      [
        Scenario("emitter-int-keys-1k", .emitter, Shape(keys: 1000), isQuick: true),
        Scenario("emitter-int-keys-1M", .emitter, Shape(keys: 1_000_000)),
      ],
    ]
    return Array(groups.joined())
  }

  private static var keyKinds: [Scenario] {
    let shapes = [Shape.KeyKind.longString, .uuid, .enum].map { Shape(keys: 1000, keyKind: $0) }
    return shapes.map { Scenario("\($0.keyKind.rawValue)-keys-1k", .class, $0) }
      + shapes.map { Scenario("emitter-\($0.keyKind.rawValue)-keys-1k", .emitter, $0) }
  }

  private static var threads: [Scenario] {
    [
      Scenario("int-keys-1k-threads-2", .class, Shape(keys: 1000, threads: 2), isQuick: true),
      Scenario("fan-out-10-threads-2", .class, Shape(observers: 10, threads: 2)),
    ]
      + [2, 4, 8, 16].map {
        Scenario("emitter-fan-out-10-threads-\($0)", .emitter, Shape(observers: 10, threads: $0), isQuick: $0 == 2)
      }
  }

  private static var families: [Scenario] {
    [
      Scenario(
        name: "subject-10", summary: "send to a Subject's 10 observers", shape: ten, library: Notifying.subject,
        baselines: [.lock: HandWrittenLock.weakObservers]),
      Scenario(
        name: "quick-10", summary: "report to a ReportTable's 10 observers", shape: ten, library: Notifying.quick,
        baselines: [.lock: HandWrittenLock.weakObservers]),
      Scenario(
        name: "key-path-10", summary: "set a property with 10 key-path observers", shape: ten,
        library: Notifying.keyPath,
        baselines: [.lock: HandWrittenLock.weakObservers, .observation: Alternatives.observation]),
    ]
  }

  private static var values: [Scenario] {
    [
      Scenario(
        name: "value-read", summary: "read an ObservableValue", library: Values.read,
        baselines: [.lock: HandWrittenLock.read]),
      Scenario(
        name: "value-1", summary: "set an ObservableValue with 1 owner", library: Values.write,
        baselines: [.lock: HandWrittenLock.write, .observation: Alternatives.observation]),
      Scenario(
        name: "value-10", summary: "set an ObservableValue with 10 owners", shape: ten, library: Values.write,
        baselines: [.lock: HandWrittenLock.weakObservers, .observation: Alternatives.observation]),
      Scenario(
        name: "value-map", summary: "set an ObservableValue whose map has 1 closure", expectedSum: Values.derived,
        library: Values.mapped, baselines: [.lock: HandWrittenLock.mapped]),
      Scenario(
        name: "value-combined", summary: "set one of two ObservableValues whose combination has 1 closure",
        expectedSum: Values.derived, library: Values.combined, baselines: [.lock: HandWrittenLock.combined]),
    ]
  }

  private static var deliveries: [Scenario] {
    [
      Scenario("stream-1", .emitter, Shape(destination: .stream), isQuick: true),
      Scenario("stream-10", .emitter, Shape(observers: 10, destination: .stream)),
      Scenario("actor-1", .emitter, Shape(destination: .actor), isQuick: true),
      Scenario("actor-10", .emitter, Shape(observers: 10, destination: .actor)),
      Scenario("main-mailbox-10", .emitter, Shape(observers: 10, destination: .mainMailbox)),
      Scenario("on-main-10", .emitter, Shape(observers: 10, destination: .mainCalls)),
      Scenario("queue-mailbox-10", .emitter, Shape(observers: 10, destination: .queue)),
      Scenario(
        name: "queued-10", summary: "send to 10 closures on a serial queue, and wait for them", shape: ten,
        load: .flooded, library: Notifying.queued, baselines: [.lock: HandWrittenLock.queued]),
    ]
      + [Shape.Destination.stream, .actor].flatMap { kind in [1000, 10_000].map { Scenario(pacedTo: $0, kind) } }
  }

  private static var memberships: [Scenario] {
    [
      Scenario(
        name: "make-release", summary: "make a class, add 1 weak observer, notify it, and release the class",
        library: ShortLived.weakObserver, baselines: [.lock: HandWrittenLock.shortLivedWeakArray]),
      Scenario(
        name: "emitter-make-release", summary: "make an Emitter, subscribe 1 closure, send, and release the emitter",
        library: ShortLived.closure, baselines: [.lock: HandWrittenLock.shortLivedClosureArray]),
      Scenario(
        name: "value-make-release", summary: "make an ObservableValue, subscribe 1 owner, set it, and release the box",
        library: ShortLived.box, baselines: [.lock: HandWrittenLock.shortLivedBox]),
      Scenario(
        name: "add-remove", summary: "add a 10th weak observer and remove it", shape: ten, isQuick: true,
        expectedSum: Membership.expectedSumOneAtATime(ten), library: { Membership.weakObservers($0).oneAtATime($2) },
        baselines: [.lock: { HandWrittenLock.weakArray().oneAtATime($1) }]),
    ]
      + [1000, 10_000, 100_000, 1_000_000].map(addAndRemove)
      + [
        subscribeAndCancel("subscribe-cancel") { Membership.closures($0) },
        subscribeAndCancel("subscribe-200-idle-threads", ", beside 200 idle threads that once sent", idleThreads: 200) {
          Membership.closures($0)
        },
        // Last of all, since what the threads leave behind stays for the rest of the process.
        subscribeAndCancel("subscribe-after-1k-threads", ", after 1k threads have sent and ended") {
          Membership.closures($0, afterThreads: 1000)
        },
      ]
  }

  private static func addAndRemove(_ count: Int) -> Scenario {
    var scenario = Scenario(
      name: "add-remove-\(Size.text(count))",
      summary: "one observer's share of adding \(Size.text(count)), notifying once and removing them, shuffled",
      shape: Shape(observers: count), batch: count, library: { Membership.weakObservers($0).allAtOnce($2) },
      baselines: [.dictionary: { HandWrittenLock.weakDictionary().allAtOnce($1) }])
    // Removal from an array is linear, so larger sizes would take minutes.
    if count <= 10_000 { scenario.baselines[.lock] = { HandWrittenLock.weakArray().allAtOnce($1) } }
    return scenario
  }

  private static func subscribeAndCancel(
    _ name: String, _ note: String = "", idleThreads: Int = 0, _ membership: @escaping (Backend) -> Membership
  ) -> Scenario {
    Scenario(
      name: name, summary: "subscribe a 10th closure and cancel it" + note,
      shape: Shape(observers: 10, idleThreads: idleThreads),
      expectedSum: Membership.expectedSumOneAtATime(ten), library: { membership($0).oneAtATime($2) },
      baselines: [.lock: { HandWrittenLock.closureArray().oneAtATime($1) }])
  }
}
