import Foundation
import Testing

@testable import ObservableBench

func scenarios(_ line: String) throws(Failure) -> [Scenario] {
  try Catalogue.scenarios(for: Arguments(parsing: line.split(separator: " ").map(String.init)))
}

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
    "--key-kind uuid": "needs --keys", "--key-kind int": "needs --keys", "--keys 5 --key-kind": "--key-kind needs a",
    "--keys 5 --key-kind float": "'float' is not one of int, string, long-string, uuid and enum",
    "--delivery mainCalls": "is not one of immediate, stream, actor and queue", "--churn=yes": "--churn takes",
    "--delivery actor --observers 101k": "limit of 100k", "--keys 1k --observers 101 --delivery queue": "limit of 100k",
  ])
  func badInputIsNamed(line: String, part: String) {
    let failure = #expect(throws: Failure.self) { try scenarios(line) }
    #expect(failure?.message.contains(part) == true)
    #expect(failure?.isUsage == true)
  }

  @Test(arguments: [
    "--observers 5 --keys 10k --threads 2": [
      "custom-5-observers-10k-keys-2-threads", "emitter-custom-5-observers-10k-keys-2-threads",
    ],
    "--side-tables --idle-threads 3": [
      "custom-1-observers-1-threads-side-tables-3-idle", "emitter-custom-1-observers-1-threads-side-tables-3-idle",
    ],
    "--churn": ["custom-1-observers-1-threads-churn", "emitter-custom-1-observers-1-threads-churn"],
    "--key-kind UUID --delivery actor --keys 100k": ["emitter-custom-1-observers-100k-uuid-keys-1-threads-actor"],
  ])
  func aWorkloadIsNamedAfterItsFlags(line: String, names: [String]) throws {
    #expect(try scenarios(line).map(\.name) == names)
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
