import Foundation

/// The medians as an SVG dot plot: a row for each scenario, on a logarithmic axis that each group's heading repeats.
struct Plot {
  private enum Row {
    case heading(String)
    case scenario(String, label: String)
  }

  private static let axisWidth: Double = 630
  private static let top: Double = 88
  private static let rowHeight: Double = 20

  private let report: Report
  /// The powers of ten that the axis spans.
  private let decades: ClosedRange<Int>
  private let rows: [Row]
  /// Where the axis starts, clear of the longest name.
  private let left: Double

  private var width: Double { left + Self.axisWidth + 140 }

  init(report: Report) {
    self.report = report
    let powers = report.measurements.map { log10(max($0.median, 0.1)) }
    let lowest = Int((powers.min() ?? 0).rounded(.down))
    decades = lowest...max(Int((powers.max() ?? 0).rounded(.up)), lowest + 1)
    left = max(230, Double(report.measurements.map { Self.label($0).count }.max() ?? 0) * 7 + 34)
    rows = zip(report.measurements, [nil] + report.measurements.map(Optional.some)).flatMap { item, previous -> [Row] in
      (item.group == previous?.group ? [] : [.heading(item.group)])
        + (item.scenario == previous?.scenario ? [] : [.scenario(item.scenario, label: Self.label(item))])
    }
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
    let height = Self.top + Double(rows.count) * Self.rowHeight + 12
    let head = [
      """
      <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 \(width) \(height)" width="\(width)" \
      font-family="sans-serif" font-size="12" fill="#222">
      """,
      ##"<rect width="100%" height="100%" fill="#fff"/>"##,
      text("Time for each operation: further left is faster", 16, 26, #"font-size="16" font-weight="bold""#),
      text(report.machineLine, 16, 46, ##"fill="#666""##),
    ]
    let body = rows.enumerated().flatMap { index, row in
      let y = Self.top + Double(index) * Self.rowHeight
      return switch row {
      case .heading(let group): heading(group, top: y)
      case .scenario(let name, let label):
        background(top: y, isShaded: index % 2 == 1) + [text(label, 24, y + 14)] + figures(name, top: y)
      }
    }
    return (head + legend + body).joined(separator: "\n") + "\n</svg>\n"
  }

  private static func label(_ item: Measurement) -> String {
    switch item.load {
    case nil: item.scenario
    case .flooded: "\(item.scenario) (flooded)"
    case .paced: "\(item.scenario) (processor time, each delivery)"
    }
  }

  private var legend: [String] {
    var x = 22.0
    let present = Contender.allCases.filter { contender in report.measurements.contains { $0.contender == contender } }
    let hasRatios = report.scenarios.contains { ratio($0) != nil }
    return present.flatMap { contender in
      defer { x += Double(contender.rawValue.count) * 7 + 32 }
      return [mark(contender, x, 68), text(contender.rawValue, x + 11, 72)]
    } + (hasRatios ? [text("best by hand/ck", width - 16, 72, #"text-anchor="end" font-weight="bold""#)] : [])
  }

  private func heading(_ group: String, top: Double) -> [String] {
    [text(group, 16, top + 15, #"font-weight="bold""#)]
      + decades.map { power in
        let value = pow(10, Double(power))
        let (scale, unit) = power >= 6 ? (1e6, "ms") : power >= 3 ? (1e3, "µs") : (1, "ns")
        let label = String(format: "%g ", value / scale) + unit
        return text(label, position(value), top + 15, ##"text-anchor="middle" fill="#666""##)
      }
  }

  private func background(top: Double, isShaded: Bool) -> [String] {
    let lines = decades.map { "M\(position(pow(10, Double($0)))) \(top)v\(Self.rowHeight)" }.joined()
    let fill = isShaded ? "#f3f5f7" : "none"
    return [
      #"<rect x="8" y="\#(top)" width="\#(width - 16)" height="\#(Self.rowHeight)" fill="\#(fill)"/>"#,
      ##"<path d="\##(lines)" stroke="#ccc"/>"##,
    ]
  }

  private func figures(_ scenario: String, top: Double) -> [String] {
    let y = top + Self.rowHeight / 2
    let marks = Contender.allCases.reversed().compactMap { report[scenario, $0] }.map {
      mark($0.contender, position($0.median), y)
    }
    let ratio = ratio(scenario).map { text("\(Report.figure($0))×", width - 16, y + 4, #"text-anchor="end""#) }
    return marks + [ratio].compactMap { $0 }
  }

  /// Of the fastest hand-written baseline.
  private func ratio(_ scenario: String) -> Double? {
    Contender.handWritten.compactMap { report.ratio(scenario, of: $0) }.min()
  }

  private func position(_ nanoseconds: Double) -> Double {
    let share = (log10(max(nanoseconds, 0.1)) - Double(decades.lowerBound)) / Double(decades.count - 1)
    return (left + share * Self.axisWidth).rounded()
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
    case .dictionary: ##"<path d="M\##(x) \##(y)m-4 -4h8v8h-8z" fill="none" stroke="#d55e00" stroke-width="2"/>"##
    case .asyncStream: ##"<path d="M\##(x) \##(y)m0 6l6 -11h-12z" fill="#7b3294"/>"##
    case .box: ##"<path d="M\##(x) \##(y)m-5 -5l10 10m0 -10l-10 10" stroke="#56b4e9" stroke-width="2"/>"##
    }
  }

  private func text(_ content: String, _ x: Double, _ y: Double, _ attributes: String = "") -> String {
    let escaped = content.replacing("&", with: "&amp;").replacing("<", with: "&lt;")
    return #"<text x="\#(x)" y="\#(y)" \#(attributes)>\#(escaped)</text>"#
  }
}
