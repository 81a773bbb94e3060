import Foundation
import Testing

@testable import ObservableBench

struct ReportTests {
  private let report: Report = Report(
    machine: Machine(
      processor: "A <chip>", processorFamily: "25", processorModel: "17", cores: 2, system: "Linux", swift: "6.3",
      concurrencyKit: nil, isDebugBuild: false,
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
    let machine = try #require(document["machine"] as? [String: Any])
    #expect(
      ["processor", "processorFamily", "processorModel"].map { machine[$0] as? String } == ["A <chip>", "25", "17"])
  }

  @Test func theOtherFormatsShowTheSameFigures() {
    #expect(report.text(as: .markdown).contains("| one | 10.0 ±10% | 40.0 ±0% | 25.0 ±0% | 4.00x | 2.50x |"))
    #expect(report.text(as: .table).contains("one       50 / 90"))
    #expect(
      report.csv.contains(
        "\none,ck,10.0,9.0,11.0,8.0,12.0,0.0,,50.0,90.0,20.0,\"A <chip> (family 25, model 17), 2 cores"))
    #expect(Plot(report: report).svg.contains("A &lt;chip>"))
    #expect(Plot(report: report).svg.contains("2.50×"))
  }

  @Test func everyFormatTellsFloodedFromPaced() throws {
    var report = report
    report.measurements += [
      .init(scenario: "two", load: .flooded, contender: .ck, nanoseconds: [1]),
      .init(scenario: "three", load: .paced, contender: .ck, nanoseconds: [1]),
    ]
    let document = try JSONSerialization.jsonObject(with: Data(report.json.utf8)) as? [String: Any]
    let results = try #require(document?["results"] as? [[String: Any]])
    #expect(results.map { $0["load"] as? String } == [nil, nil, "flooded", "paced"])
    #expect(results.map { $0["timing"] as? String } == ["wall", "wall", "wall", "processor"])
    let ends = report.csv.split(separator: "\n").map { $0.split(separator: /machine|"/).last }
    #expect(ends == [",load,timing", ",,wall", ",,wall", ",,wall", ",flooded,wall", ",paced,processor"])
    let words = report.text(as: .table).matches(of: /\n(one|two|three|Flooded|Paced)|processor time/).map(\.0)
    #expect(words.prefix(6) == ["\none", "\nFlooded", "\ntwo", "\nPaced", "processor time", "\nthree"])
    let svg = Plot(report: report).svg
    #expect(svg.contains(">two (flooded)<") && svg.contains(">three (processor time, each delivery)<"))
  }

  @Test func theProcessorIsNamedByFamilyAndModel() {
    func names(_ cpuInfo: String) -> [String?] {
      let machine = Machine(cpuInfo: cpuInfo)
      return [machine.processor, machine.processorFamily, machine.processorModel]
    }
    #expect(names("model name\t: AMD EPYC\ncpu family\t: 25\nmodel\t\t: 17\n") == ["AMD EPYC", "25", "17"])
    #expect(names("CPU implementer\t: 0x41\nCPU part\t: 0xd0c\n") == ["unknown processor", "0x41", "0xd0c"])
    #expect(names("") == ["unknown processor", nil, nil])
  }

  @Test func thePlotHeadsEachGroupOnceAndComparesWithTheBestByHand() {
    var report = report
    let added: [(String, Contender, Double)] = [
      ("two", .ck, 10), ("two", .lock, 900), ("two", .dictionary, 70), ("two", .bareLoop, 1), ("three", .ck, 10),
      ("three", .asyncStream, 300),
    ]
    report.measurements += added.map { .init(scenario: $0, group: "Later", contender: $1, nanoseconds: [$2]) }
    let labels = Plot(report: report).svg.matches(of: />(one|two|three|Later|[0-9.]+×)</).map(\.1)
    #expect(labels == ["one", "2.50×", "Later", "two", "7.00×", "three", "30.0×"])
    #expect(report.text(as: .markdown).contains("| lock/ck | dictionary/ck | async-stream/ck |"))
  }
}
