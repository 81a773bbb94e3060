import Foundation
import Observable

struct Arguments {
  static let mostRegistrations: Int = 2_000_000
  static let mostThreads: Int = 256

  static let help: String = """
    Compares Observable's backends with each other and with the alternatives, on this machine.

    usage: observable-bench [options]

    What to run (by default, every scenario, in about three minutes):
      --quick            the main scenarios, with short samples
      --filter TEXT      scenarios whose name contains TEXT; may be repeated
      --backend NAME     ck, dispatch or all; the baselines run either way
      --list             name the scenarios instead of running them

    Your own workload, instead of the scenarios:
      --observers SIZE   observers that each notification reaches (default 1)
      --keys SIZE        Int keys, each with that many observers (default: no keys)
      --threads SIZE     threads that notify at once (default 1, at most \(mostThreads))
      A SIZE is written 1000, 1_000, 10k or 1M. Observers times keys may be at most \(Size.text(mostRegistrations)).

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
    if let shape, let keys = shape.keys, shape.registrations > Self.mostRegistrations {
      throw Failure(
        message: "--observers \(shape.observers) times --keys \(keys) is past the limit of "
          + "\(Size.text(Self.mostRegistrations)) registrations")
    }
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
    case "--format":
      let name = try value()
      guard let format = Report.Format(rawValue: name.lowercased()) else {
        throw Failure(message: "--format '\(name)' is not one of table, json, csv and markdown")
      }
      self.format = format
    case "--observers", "--keys", "--threads":
      let size = try Size.parse(
        value(), for: flag, limit: flag == "--threads" ? Self.mostThreads : Self.mostRegistrations)
      var shape = shape ?? Shape()
      if flag == "--observers" {
        shape.observers = size
      } else if flag == "--keys" {
        shape.keys = size
      } else {
        shape.threads = size
      }
      self.shape = shape
    default:
      throw Failure(message: "unknown \(flag.hasPrefix("-") ? "flag" : "argument") '\(flag)'; see --help")
    }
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
