// Measures the NATS bridge beside the bare C client. scripts/bench-nats runs it on a server of its own.
import Foundation

func stop(_ message: String) -> Never {
  FileHandle.standardError.write(Data("error: \(message)\n".utf8))
  exit(1)
}

#if NATS
  func answer(url: String) async throws {
    for trial in Trial.all { try await trial.answer(url: url) }
    FileHandle.standardOutput.write(Data("ready".utf8))
    // The input ends with the first process.
    _ = readLine()
  }

  func measure(url: String) async throws {
    let (peer, input, output) = (Process(), Pipe(), Pipe())
    (peer.executableURL, peer.arguments) = (Bundle.main.executableURL, [url, "--answer"])
    (peer.standardInput, peer.standardOutput) = (input, output)
    try peer.run()
    guard !output.fileHandleForReading.availableData.isEmpty else { stop("the second process did not start") }

    var runs: [@Sendable () -> Double] = []
    for trial in Trial.all { runs.append(try await trial.prepare(url: url)) }
    // The clients take turns, so that a busy moment falls on both. The first round warms up.
    let rounds = (0...5).map { _ in runs.map { $0() } }.dropFirst()
    print("| Measure | Codec | C client | Bridge | Ratio | Its range |\n| --- | --- | ---: | ---: | ---: | ---: |")
    for (index, trial) in Trial.all.enumerated() where trial.isBridge {
      printRow(trial.measure.rawValue, trial.format.rawValue, rounds.map { ($0[index - 1], $0[index]) })
    }
    try input.fileHandleForWriting.close()
    peer.waitUntilExit()

    let buckets = try await Buckets(url: url)
    var (writes, loads): ([(Double, Double)], [(Double, Double)]) = ([], [])
    for _ in 0...5 { writes.append(try await buckets.write()) }
    printRow("Writes a second", "JSON", Array(writes.dropFirst()))
    try await buckets.prepareToLoad()
    for _ in 0...5 { loads.append(try await buckets.load()) }
    printRow("Loading 100,000 keys in ms", "JSON", Array(loads.dropFirst()))
    print("\n" + (try await buckets.idle()))
  }

  func printRow(_ measure: String, _ codec: String, _ rounds: [(bare: Double, bridge: Double)]) {
    let ratios = rounds.map { $0.bridge / $0.bare }.sorted()
    let figures = String(
      format: "%.0f | %.0f | %.2f | %.2f to %.2f", median(rounds.map(\.bare)), median(rounds.map(\.bridge)),
      median(ratios), ratios.first!, ratios.last!)
    print("| \(measure) | \(codec) | \(figures) |")
  }

  let arguments: [String] = Array(CommandLine.arguments.dropFirst())
  guard let url = arguments.first, arguments.count == 1 || arguments == [url, "--answer"] else {
    stop("usage: observable-nats-bench SERVER")
  }
  do { try await arguments.count == 1 ? measure(url: url) : answer(url: url) } catch { stop("\(error)") }
#else
  stop("this needs the NATS trait; run scripts/bench-nats")
#endif
