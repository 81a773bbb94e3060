import Foundation

@main
enum Command {
  static let version: String = "1.0.0"

  static func main() {
    do {
      try run(Arguments(parsing: Array(CommandLine.arguments.dropFirst())))
    } catch {
      printError("observable-bench: \(error.message)\n")
      exit(error.isUsage ? 2 : 1)
    }
  }

  private static func run(_ arguments: Arguments) throws(Failure) {
    if arguments.wantsHelp { return print(Arguments.help) }
    if arguments.wantsVersion { return print("observable-bench \(version)") }
    let scenarios = try Catalogue.scenarios(for: arguments)
    if arguments.wantsList {
      let rows = scenarios.map { [$0.name, $0.summary + ($0.load.map { " (\($0.rawValue))" } ?? "")] }
      return print(Grid(header: ["scenario", "one operation"], rows: rows).leftAligned)
    }
    if let path = arguments.plotPath { try Plot.checkWritable(path) }
    let machine = Machine.current
    if machine.isDebugBuild {
      printError("warning: this is a debug build, so its figures mean nothing. Use scripts/bench.\n")
    }

    let harness = Harness(backends: arguments.backends, pace: arguments.isQuick ? .quick : .full)
    var report = Report(machine: machine, measurements: [])
    for (index, scenario) in scenarios.enumerated() {
      showProgress("[\(index + 1)/\(scenarios.count)] \(scenario.name)")
      defer { showProgress("") }
      report.measurements += try harness.measure(scenario)
    }
    print(report.text(as: arguments.format))
    if let path = arguments.plotPath { try Plot(report: report).write(to: path) }
  }

  private static func showProgress(_ line: String) {
    if isatty(STDERR_FILENO) == 1 { printError("\r\u{1B}[K\(line)") }
  }

  private static func printError(_ text: String) { FileHandle.standardError.write(Data(text.utf8)) }
}

struct Failure: Error {
  let message: String
  var isUsage: Bool = true
}
