import Foundation

struct Report {
  enum Format: String { case table, json, csv, markdown }

  let machine: Machine
  var measurements: [Measurement]

  var scenarios: [String] { measurements.map(\.scenario).reduce(into: []) { if $0.last != $1 { $0.append($1) } } }

  var machineLine: String {
    let kind = machine.processorFamily.flatMap { family in
      machine.processorModel.map { " (family \(family), model \($0))" }
    }
    return "\(machine.processor)\(kind ?? ""), \(machine.cores) cores; \(machine.system); Swift \(machine.swift)"
      + (machine.concurrencyKit.map { "; Concurrency Kit \($0)" } ?? "") + "; observable-bench \(Command.version)"
      + (machine.isDebugBuild ? "; DEBUG BUILD" : "")
  }

  subscript(scenario: String, contender: Contender) -> Measurement? {
    measurements.first { $0.scenario == scenario && $0.contender == contender }
  }

  /// How many times as long as ck another contender took.
  func ratio(_ scenario: String, of contender: Contender) -> Double? {
    guard let ours = self[scenario, .ck], let theirs = self[scenario, contender] else { return nil }
    return theirs.median / ours.median
  }

  func text(as format: Format) -> String {
    switch format {
    case .table: prose(drawing: \.plain)
    case .markdown: prose(drawing: \.markdown)
    case .json: json
    case .csv: csv
    }
  }

  /// Three significant digits, or the whole number.
  static func figure(_ value: Double) -> String {
    String(format: value >= 99.95 ? "%.0f" : value >= 9.995 ? "%.1f" : "%.2f", value)
  }

  private func prose(drawing draw: (Grid) -> String) -> String {
    let sections = [
      (
        "Nanoseconds for each operation: the median, ± half the range between the quartiles. A ratio above 1 favours ck.",
        times(under: nil)
      ),
      ("Flooded: values are sent without pause. Nanoseconds of wall time for each send.", times(under: .flooded)),
      (
        "Paced: one value at a time, to idle receivers. Nanoseconds of processor time, of all threads, for each delivery.",
        times(under: .paced)
      ),
      (
        "Allocations for each operation, on the calling threads.",
        grid { $0.allocations.map { String(format: "%.1f", $0) } }
      ),
      (
        "Resident bytes for each registration, without the observer itself.",
        grid { $0.bytesPerRegistration.map { "\(Int($0))" } }
      ),
      (
        "Nanoseconds for single notifications, p99 / p99.9. Each includes \(Int(machine.clockNanoseconds)) ns for the clock.",
        grid { $0.tail.map { "\(Int($0.p99)) / \(Int($0.p999))" } }
      ),
    ]
    var paragraphs = [machineLine] + sections.filter { !$1.rows.isEmpty }.flatMap { [$0, draw($1)] }
    let ratios = scenarios.compactMap { ratio($0, of: .dispatch) }.sorted()
    if !ratios.isEmpty {
      paragraphs.append("Median of dispatch/ck over these scenarios: \(Self.figure(ratios.percentile(0.5)))x")
    }
    return paragraphs.joined(separator: "\n\n")
  }

  private func times(under load: Load?) -> Grid {
    Report(machine: machine, measurements: measurements.filter { $0.load == load })
      .grid(ratios: [.dispatch] + Contender.handWritten) {
        "\(Self.figure($0.median)) ±\(Int(($0.spread * 100).rounded()))%"
      }
  }

  private func grid(ratios: [Contender] = [], cell: (Measurement) -> String?) -> Grid {
    Grid(
      header: ["scenario"] + Contender.allCases.map(\.rawValue) + ratios.map { "\($0.rawValue)/ck" },
      rows: scenarios.map { scenario in
        [scenario] + Contender.allCases.map { self[scenario, $0].flatMap(cell) ?? "" }
          + ratios.map { ratio(scenario, of: $0).map { "\(Self.figure($0))x" } ?? "" }
      }
    ).compacted
  }
}
