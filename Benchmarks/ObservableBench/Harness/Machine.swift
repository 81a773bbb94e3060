import CAllocationCounter
import Foundation
import Observable

/// What a reader needs to know to weigh the figures.
struct Machine: Encodable {
  let processor: String
  let cores: Int
  let system: String
  let swift: String
  let concurrencyKit: String?
  let isDebugBuild: Bool
  /// What timing a single operation adds to it.
  let clockNanoseconds: Double

  static var current: Machine {
    let readings = (0..<10_001).map { _ in -now() + now() }
    return Machine(
      processor: field("model name", inFile: "/proc/cpuinfo") ?? "unknown processor",
      cores: ProcessInfo.processInfo.activeProcessorCount, system: ProcessInfo.processInfo.operatingSystemVersionString,
      swift: swiftVersion, concurrencyKit: Diagnostics.concurrencyKitVersion,
      isDebugBuild: _isDebugAssertConfiguration(),
      clockNanoseconds: readings.sorted().percentile(0.5))
  }

  /// Absent where there is no `/proc`.
  static func residentBytes() -> Double? {
    allocation_counter_trim()
    return field("VmRSS", inFile: "/proc/self/status").flatMap { Double($0.prefix(while: \.isNumber)) }.map {
      $0 * 1024
    }
  }

  private static func field(_ name: String, inFile path: String) -> String? {
    let line = (try? String(contentsOfFile: path, encoding: .utf8))?.split(separator: "\n").first { $0.hasPrefix(name) }
    return line?.drop { $0 != ":" }.dropFirst().trimmingCharacters(in: .whitespaces)
  }

  /// A program can learn its compiler's version only by comparison.
  private static var swiftVersion: String {
    #if compiler(>=6.4)
      "6.4 or later"
    #elseif compiler(>=6.3)
      "6.3"
    #else
      "6.2"
    #endif
  }
}
