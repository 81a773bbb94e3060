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
      let (bare, bridge) = (rounds.map { $0[index - 1] }, rounds.map { $0[index] })
      let ratios = zip(bridge, bare).map(/).sorted()
      let figures = String(
        format: "%.0f | %.0f | %.2f | %.2f to %.2f", median(bare), median(bridge), median(ratios), ratios.first!,
        ratios.last!)
      print("| \(trial.measure.rawValue) | \(trial.format.rawValue) | \(figures) |")
    }
    try input.fileHandleForWriting.close()
    peer.waitUntilExit()
  }

  let arguments: [String] = Array(CommandLine.arguments.dropFirst())
  guard let url = arguments.first, arguments.count == 1 || arguments == [url, "--answer"] else {
    stop("usage: observable-nats-bench SERVER")
  }
  do { try await arguments.count == 1 ? measure(url: url) : answer(url: url) } catch { stop("\(error)") }
#else
  stop("this needs the NATS trait; run scripts/bench-nats")
#endif
