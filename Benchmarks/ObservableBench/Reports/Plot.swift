import Foundation

/// The medians as an SVG dot plot: a row for each scenario, on a logarithmic axis.
struct Plot {
  private static let width: Double = 980
  private static let left: Double = 230
  private static let right: Double = 860
  private static let top: Double = 104
  private static let rowHeight: Double = 22

  private let report: Report
  /// The powers of ten that the axis spans.
  private let decades: ClosedRange<Int>

  init(report: Report) {
    self.report = report
    let powers = report.measurements.map { log10(max($0.median, 0.1)) }
    let lowest = Int((powers.min() ?? 0).rounded(.down))
    decades = lowest...max(Int((powers.max() ?? 0).rounded(.up)), lowest + 1)
  }

  /// Refuses a bad path before the run, and leaves a file that is there as it is.
  static func checkWritable(_ path: String) throws(Failure) {
    let (files, url) = (FileManager.default, URL(fileURLWithPath: path))
    guard url.pathExtension.lowercased() == "svg" else { throw Failure(message: "--plot '\(path)' must end in .svg") }
    let isNew = (try? files.attributesOfItem(atPath: path)) == nil
    // Only trying tells for certain, since permissions mean little to root.
    let descriptor = open(path, O_WRONLY | O_CREAT | O_NONBLOCK, 0o666)
    guard descriptor >= 0 else {
      throw Failure(message: "--plot '\(path)' cannot be written: \(String(cString: strerror(errno)))")
    }
    close(descriptor)
    if isNew { unlink(path) }
  }

  func write(to path: String) throws(Failure) {
    do {
      try Data(svg.utf8).write(to: URL(fileURLWithPath: path))
    } catch {
      throw Failure(message: "--plot '\(path)' cannot be written: \(error.localizedDescription)", isUsage: false)
    }
  }

  var svg: String {
    let bottom = Self.top + Double(report.scenarios.count) * Self.rowHeight
    let parts =
      [
        """
        <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 \(Self.width) \(bottom + 34)" width="\(Self.width)" \
        font-family="sans-serif" font-size="12" fill="#222">
        """,
        ##"<rect width="100%" height="100%" fill="#fff"/>"##,
        text("Time for each operation: further left is faster", 16, 26, #"font-size="16" font-weight="bold""#),
        text(report.machineLine, 16, 46, ##"fill="#666""##),
      ] + legend + report.scenarios.indices.map(band) + axis(bottom: bottom)
      + report.scenarios.enumerated().flatMap(row)
    return parts.joined(separator: "\n") + "\n</svg>\n"
  }

  private var legend: [String] {
    var x = Self.left
    let present = Contender.allCases.filter { contender in report.measurements.contains { $0.contender == contender } }
    let hasRatios = report.scenarios.contains { report.ratio($0, of: .lock) != nil }
    return present.flatMap { contender in
      defer { x += Double(contender.rawValue.count) * 7 + 40 }
      return [mark(contender, x, 72), text(contender.rawValue, x + 11, 76)]
    } + (hasRatios ? [text("lock/ck", Self.width - 24, Self.top - 8, #"text-anchor="end" font-weight="bold""#)] : [])
  }

  private func band(_ index: Int) -> String {
    let (y, fill) = (Self.top + Double(index) * Self.rowHeight, index % 2 == 0 ? "#f3f5f7" : "none")
    return #"<rect x="8" y="\#(y)" width="\#(Self.width - 16)" height="\#(Self.rowHeight)" fill="\#(fill)"/>"#
  }

  private func axis(bottom: Double) -> [String] {
    decades.flatMap { power in
      let (value, x) = (pow(10, Double(power)), position(pow(10, Double(power))))
      let (scale, unit) = power >= 6 ? (1e6, "ms") : power >= 3 ? (1e3, "µs") : (1, "ns")
      return [##"<line x1="\##(x)" x2="\##(x)" y1="\##(Self.top)" y2="\##(bottom)" stroke="#ccc"/>"##]
        + [Self.top - 8, bottom + 18].map {
          text(String(format: "%g ", value / scale) + unit, x, $0, #"text-anchor="middle""#)
        }
    }
  }

  private func row(_ index: Int, _ scenario: String) -> [String] {
    let y = Self.top + (Double(index) + 0.5) * Self.rowHeight
    let marks = Contender.allCases.reversed().compactMap { report[scenario, $0] }.map {
      mark($0.contender, position($0.median), y)
    }
    let ratio = report.ratio(scenario, of: .lock).map {
      text("\(Report.figure($0))×", Self.width - 24, y + 4, #"text-anchor="end""#)
    }
    return [text(scenario, 16, y + 4)] + marks + [ratio].compactMap { $0 }
  }

  private func position(_ nanoseconds: Double) -> Double {
    let share = (log10(max(nanoseconds, 0.1)) - Double(decades.lowerBound)) / Double(decades.count - 1)
    return (Self.left + share * (Self.right - Self.left)).rounded()
  }

  /// The shapes differ as well as the colours.
  private func mark(_ contender: Contender, _ x: Double, _ y: Double) -> String {
    switch contender {
    case .ck: ##"<circle cx="\##(x)" cy="\##(y)" r="6" fill="#0072b2"/>"##
    case .dispatch: ##"<circle cx="\##(x)" cy="\##(y)" r="5" fill="none" stroke="#009e73" stroke-width="2"/>"##
    case .lock: ##"<path d="M\##(x) \##(y)m-5 -5h10v10h-10z" fill="#d55e00"/>"##
    case .notificationCenter: ##"<path d="M\##(x) \##(y)m0 -6l6 11h-12z" fill="#cc79a7"/>"##
    case .observation: ##"<path d="M\##(x) \##(y)m0 -6l6 6l-6 6l-6 -6z" fill="#e69f00"/>"##
    case .bareLoop: ##"<path d="M\##(x) \##(y)m-1 -7h2v14h-2z" fill="#555"/>"##
    }
  }

  private func text(_ content: String, _ x: Double, _ y: Double, _ attributes: String = "") -> String {
    let escaped = content.replacing("&", with: "&amp;").replacing("<", with: "&lt;")
    return #"<text x="\#(x)" y="\#(y)" \#(attributes)>\#(escaped)</text>"#
  }
}
