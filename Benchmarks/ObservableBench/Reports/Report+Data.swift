import Foundation

/// The formats that programs read. Fields and columns may be added, but never removed, renamed or reordered.
extension Report {
  private struct Document: Encodable {
    let version: Int = 1
    let tool: String = Command.version
    let machine: Machine
    let results: [Row]
    let baselines: [Row]
  }

  private struct Row: Encodable {
    let scenario: String
    let backend: String?
    let baseline: String?
    let load: String?
    let timing: String
    let nanoseconds: [String: Double]
    let samples: Int
    let allocationsPerOperation: Double?
    let bytesPerRegistration: Double?
    let latencyNanoseconds: [String: Double]?
  }

  private static let statistics: KeyValuePairs<String, Double> = [
    "median": 0.5, "q1": 0.25, "q3": 0.75, "min": 0, "max": 1,
  ]

  var json: String {
    let rows = measurements.map { item in
      Row(
        scenario: item.scenario, backend: item.contender.isBaseline ? nil : item.contender.rawValue,
        baseline: item.contender.isBaseline ? item.contender.rawValue : nil,
        load: item.load?.rawValue, timing: Timing(item.load).rawValue,
        nanoseconds: Dictionary(
          uniqueKeysWithValues: Self.statistics.map { ($0, rounded(item.nanoseconds.percentile($1))) }),
        samples: item.nanoseconds.count, allocationsPerOperation: item.allocations.map(rounded),
        bytesPerRegistration: item.bytesPerRegistration.map(rounded),
        latencyNanoseconds: item.tail.map { ["p99": $0.p99, "p999": $0.p999] })
    }
    let encoder = JSONEncoder()
    encoder.outputFormatting = [.prettyPrinted, .sortedKeys, .withoutEscapingSlashes]
    let document = Document(
      machine: machine, results: rows.filter { $0.backend != nil }, baselines: rows.filter { $0.backend == nil })
    // Only a number that is not finite could fail, and none is.
    return String(decoding: try! encoder.encode(document), as: UTF8.self)
  }

  var csv: String {
    let header =
      ["scenario", "backend"] + Self.statistics.map { "\($0.key)_ns" }
      + ["allocations_per_operation", "bytes_per_registration", "p99_ns", "p999_ns", "clock_ns", "machine"]
      + ["load", "timing"]
    let rows = measurements.map { item in
      let figures: [Double?] =
        Self.statistics.map { item.nanoseconds.percentile($0.value) }
        + [item.allocations, item.bytesPerRegistration, item.tail?.p99, item.tail?.p999, machine.clockNanoseconds]
      let cells: [String] = figures.map { $0.map { "\(rounded($0))" } ?? "" }
      return [item.scenario, item.contender.rawValue] + cells
        + [machineLine, item.load?.rawValue ?? "", Timing(item.load).rawValue]
    }
    return Grid(header: header, rows: rows).csv
  }

  private func rounded(_ value: Double) -> Double { (value * 100).rounded() / 100 }
}
