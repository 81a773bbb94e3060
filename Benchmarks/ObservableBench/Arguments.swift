import Foundation
import Observable

struct Arguments {
  static let mostRegistrations: Int = 2_000_000
  /// Each may be a task.
  static let mostMailboxes: Int = 100_000
  static let mostThreads: Int = 256

  static let help: String = """
    Compares Observable's backends with each other and with the alternatives, on this machine.

    usage: observable-bench [options]

    What to run (by default, every scenario, in about five minutes):
      --quick            the main scenarios, with short samples
      --filter TEXT      scenarios whose name contains TEXT; may be repeated
      --backend NAME     ck, dispatch or all; the baselines run either way
      --list             name the scenarios instead of running them

    Your own workload, instead of the scenarios:
      --observers SIZE   observers that each notification reaches (default 1)
      --keys SIZE        keys, each with that many observers (default: no keys)
      --key-kind NAME    int (default), string, long-string, uuid or enum; needs --keys
      --threads SIZE     threads that notify at once (default 1, at most \(mostThreads))
      --delivery NAME    immediate (default), or through a mailbox: stream, actor or queue
      --churn            another thread adds and removes an observer all the while
      --side-tables      something else has a weak reference to each observer
      --idle-threads SIZE  other threads that once sent, and now sleep (at most \(mostThreads))
      A SIZE is written 1000, 1_000, 10k or 1M. Observers times keys may be at most \(Size.text(mostRegistrations)),
      or \(Size.text(mostMailboxes)) with mailboxes.

    Output:
      --format NAME      table (default), json, csv or markdown
      --plot FILE.svg    also draw the medians
      --help, --version
    """

  var isQuick: Bool = false
  var wantsList: Bool = false
  var wantsHelp: Bool = false
  var wantsVersion: Bool = false
  var filters: [String] = []
  var backends: [Backend] = Backend.available
  var format: Report.Format = .table
  var plotPath: String?
  /// Present if the user described a workload.
  var shape: Shape?
  private var namesKeyKind: Bool = false

  /// Setting any part of it makes `shape` present.
  private var workload: Shape {
    get { shape ?? Shape() }
    set { shape = newValue }
  }

  init(parsing words: [String]) throws(Failure) {
    var remaining = words[...]
    while let word = remaining.popFirst() {
      let parts = word.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false).map(String.init)
      var attached = parts.dropFirst().first
      try apply(parts[0]) { () throws(Failure) in
        let value = attached.take() ?? (remaining.first?.hasPrefix("--") == false ? remaining.popFirst() : nil)
        guard let value, !value.isEmpty else { throw Failure(message: "\(parts[0]) needs a value") }
        return value
      }
      if let attached { throw Failure(message: "\(parts[0]) takes no value, but got '\(attached)'") }
    }
    try checkWorkload()
  }

  private func checkWorkload() throws(Failure) {
    if namesKeyKind, workload.keys == nil { throw Failure(message: "--key-kind needs --keys, to say how many") }
    let isImmediate = workload.destination == .immediate
    let limit = isImmediate ? Self.mostRegistrations : Self.mostMailboxes
    guard workload.registrations > limit else { return }
    throw Failure(
      message: "--observers \(workload.observers)\(workload.keys.map { " times --keys \($0)" } ?? "") is past the "
        + "limit of \(Size.text(limit)) registrations\(isImmediate ? "" : " for --delivery \(workload.destination)")")
  }

  private mutating func apply(_ flag: String, value: () throws(Failure) -> String) throws(Failure) {
    switch flag {
    case "--quick": isQuick = true
    case "--list": wantsList = true
    case "--help", "-h": wantsHelp = true
    case "--version": wantsVersion = true
    case "--filter": filters.append(try value())
    case "--plot": plotPath = try value()
    case "--backend": backends = try Self.backends(named: value())
    case "--format": format = try Self.choose(value(), for: flag, from: [.table, .json, .csv, .markdown])
    case "--observers": workload.observers = try Size.parse(value(), for: flag, limit: Self.mostRegistrations)
    case "--keys": workload.keys = try Size.parse(value(), for: flag, limit: Self.mostRegistrations)
    case "--threads": workload.threads = try Size.parse(value(), for: flag, limit: Self.mostThreads)
    case "--key-kind":
      workload.keyKind = try Self.choose(value(), for: flag, from: Shape.KeyKind.allCases)
      namesKeyKind = true
    case "--delivery":
      workload.destination = try Self.choose(value(), for: flag, from: [.immediate, .stream, .actor, .queue])
    case "--churn": workload.hasChurn = true
    case "--side-tables": workload.hasSideTables = true
    case "--idle-threads": workload.idleThreads = try Size.parse(value(), for: flag, limit: Self.mostThreads)
    default:
      throw Failure(message: "unknown \(flag.hasPrefix("-") ? "flag" : "argument") '\(flag)'; see --help")
    }
  }

  private static func choose<Choice: RawRepresentable<String>>(_ name: String, for flag: String, from choices: [Choice])
    throws(Failure) -> Choice
  {
    if let choice = choices.first(where: { $0.rawValue == name.lowercased() }) { return choice }
    let others = choices.dropLast().map(\.rawValue).joined(separator: ", ")
    throw Failure(message: "\(flag) '\(name)' is not one of \(others) and \(choices.last!.rawValue)")
  }

  private static func backends(named name: String) throws(Failure) -> [Backend] {
    switch name.lowercased() {
    case "all": return Backend.available
    case "dispatch": return [.dispatch]
    case "ck", "concurrencykit":
      guard Backend.available.contains(.concurrencyKit) else {
        throw Failure(message: "--backend '\(name)' is not in this build; it needs Linux and the ConcurrencyKit trait")
      }
      return [.concurrencyKit]
    default: throw Failure(message: "--backend '\(name)' is not one of ck, dispatch and all")
    }
  }
}
