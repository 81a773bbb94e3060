import Foundation
import Observable
import Testing

@testable import ObservableBench

struct ArgumentTests {
  @Test(arguments: [
    "1000": 1000, "1_000": 1000, "1,000": 1000, "10k": 10_000, "1M": 1_000_000, "1.1K": 1100, "2m": 2_000_000,
  ])
  func sizesAreReadAsPeopleTypeThem(text: String, size: Int) throws {
    #expect(try Arguments(parsing: ["--keys", text]).shape == Shape(keys: size))
    #expect(try Arguments(parsing: ["--observers=\(text)"]).shape == Shape(observers: size))
  }

  @Test(arguments: [
    "--nope": "--nope", "stray": "stray", "--keys": "--keys needs", "--keys=": "--keys needs",
    "--keys --quick": "--keys needs",
    "--keys 0": "--keys '0'", "--keys -5": "--keys '-5'", "--keys 1.5": "--keys '1.5'", "--keys 1,5": "--keys '1,5'",
    "--keys 1.0001k": "'1.0001k'", "--keys 3M": "limit of 2M", "--threads 1k": "limit of 256",
    "--observers 99999999999999999999": "limit of 2M", "--observers 1M --keys 1M": "limit of 2M",
    "--quick=1": "--quick takes",
    "--format xml": "'xml'", "--backend lock": "'lock'", "--filter fan --filter zebra": "'zebra'",
    "--quick --filter 1M": "of --quick",
  ])
  func badInputIsNamed(line: String, part: String) {
    let failure = #expect(throws: Failure.self) {
      try Catalogue.scenarios(for: Arguments(parsing: line.split(separator: " ").map(String.init)))
    }
    #expect(failure?.message.contains(part) == true)
  }

  @Test func aPlotPathIsCheckedWithoutTouchingIt() throws {
    let folder = FileManager.default.temporaryDirectory.appending(path: UUID().uuidString).path
    try FileManager.default.createDirectory(atPath: "\(folder)/folder.svg", withIntermediateDirectories: true)
    defer { try? FileManager.default.removeItem(atPath: folder) }
    try "old".write(toFile: "\(folder)/old.svg", atomically: false, encoding: .utf8)
    for name in ["old.svg", "new.svg"] { try Plot.checkWritable("\(folder)/\(name)") }
    for name in ["folder.svg", "missing/plot.svg", "notes.md"] {
      #expect(throws: Failure.self) { try Plot.checkWritable("\(folder)/\(name)") }
    }
    #expect(try FileManager.default.contentsOfDirectory(atPath: folder).sorted() == ["folder.svg", "old.svg"])
    #expect(try String(contentsOfFile: "\(folder)/old.svg", encoding: .utf8) == "old")
  }
}

struct HarnessTests {
  private let harness = Harness(backends: Backend.available, pace: Harness.Pace(samples: 1, sampleNanoseconds: 1))

  @Test func everySmallScenarioDeliversOnEveryContender() throws {
    for var scenario in Catalogue.all where scenario.shape.registrations <= 1000 {
      scenario.hasChurn = false
      // ThreadSanitizer misreads a contended Mutex. The same baselines run here on one thread.
      if scenario.shape.threads > 1 { scenario.baselines = [:] }
      #expect(try harness.measure(scenario).count == Backend.available.count + scenario.baselines.count)
    }
    #expect(Set(Catalogue.all.map(\.name)).count == Catalogue.all.count)
  }

  @Test func aLostDeliveryFailsTheRun() {
    let lossy = Scenario(name: "lossy", summary: "", shape: Shape(observers: 3)) { backend, shape, receivers in
      Notifying.closures(backend, shape, receivers.dropLast())
    }
    #expect(#expect(throws: Failure.self) { try harness.measure(lossy) }?.message.contains("lost") == true)
  }
}

struct ReportTests {
  private let report = Report(
    machine: Machine(
      processor: "A <chip>", cores: 2, system: "Linux", swift: "6.3", concurrencyKit: nil, isDebugBuild: false,
      clockNanoseconds: 20),
    measurements: [
      ObservableBench.Measurement(
        scenario: "one", contender: .ck, nanoseconds: [8, 9, 10, 11, 12], allocations: 0, tail: (50, 90)),
      ObservableBench.Measurement(scenario: "one", contender: .dispatch, nanoseconds: [40]),
      ObservableBench.Measurement(scenario: "one", contender: .lock, nanoseconds: [25]),
    ])

  @Test func jsonKeepsItsFields() throws {
    let document = try #require(try JSONSerialization.jsonObject(with: Data(report.json.utf8)) as? [String: Any])
    let results = try #require(document["results"] as? [[String: Any]])
    #expect(document["version"] as? Int == 1)
    #expect(results.map { $0["backend"] as? String } == ["ck", "dispatch"])
    #expect(results[0]["scenario"] as? String == "one")
    #expect(results[0]["nanoseconds"] as? [String: Double] == ["median": 10, "q1": 9, "q3": 11, "min": 8, "max": 12])
    #expect((document["baselines"] as? [[String: Any]])?.map { $0["baseline"] as? String } == ["lock"])
  }

  @Test func theOtherFormatsShowTheSameFigures() {
    #expect(report.text(as: .markdown).contains("| one | 10.0 ±10% | 40.0 ±0% | 25.0 ±0% | 4.00x | 2.50x |"))
    #expect(report.text(as: .table).contains("one       50 / 90"))
    #expect(report.csv.contains("\none,ck,10.0,9.0,11.0,8.0,12.0,0.0,,50.0,90.0,20.0,\"A <chip>, 2 cores"))
    #expect(Plot(report: report).svg.contains("A &lt;chip>"))
    #expect(Plot(report: report).svg.contains("2.50×"))
  }
}
