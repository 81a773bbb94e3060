import CAllocationCounter
import Foundation

func now() -> Double { Double(DispatchTime.now().uptimeNanoseconds) }

/// Times one contender in one scenario, and checks that every delivery arrived.
final class Runner {
  /// For each operation.
  struct Sample {
    let nanoseconds: Double
    let allocations: Double
  }

  /// What one thread did.
  private struct Lap {
    let start: Double
    let end: Double
    let sum: Int
    let allocations: Int
  }

  let contender: Contender
  var bytesPerRegistration: Double?
  private let scenario: Scenario
  private let workload: Workload
  private let receivers: [Receiver]
  /// No number is used twice, so that a large table is not read from a warm cache.
  private var nextOperation: Int = 0

  init(scenario: Scenario, contender: Contender, workload: Workload, keeping receivers: [Receiver]) {
    (self.scenario, self.contender, self.workload, self.receivers) = (scenario, contender, workload, receivers)
  }

  /// Returns how many operations for each thread fill a sample.
  func warmUp(toFill nanoseconds: Double) throws(Failure) -> Int {
    var count = 1
    // The first operation pays for much that happens once, so it counts only if it is very slow.
    if try sample(operations: count).nanoseconds > nanoseconds * 10 { return count }
    while true {
      let elapsed = try sample(operations: count).nanoseconds * Double(count * scenario.shape.threads)
      if elapsed >= nanoseconds / 2 { return max(1, Int(Double(count) * nanoseconds / elapsed)) }
      count *= 4
    }
  }

  func sample(operations count: Int) throws(Failure) -> Sample {
    let (threads, workload, timing) = (scenario.shape.threads, workload, Timing(scenario.load))
    let all = take(count * threads)
    let laps = onThreads(threads) { thread in
      let first = all.lowerBound + thread * count
      return Self.lap(timing) { workload.run(first..<first + count, $0) }
    }
    try check(laps.reduce(0) { $0 &+ $1.sum }, for: all)
    return Sample(
      nanoseconds: (laps.map(\.end).max()! - laps.map(\.start).min()!) / Double(all.count),
      allocations: Double(laps.reduce(0) { $0 + $1.allocations }) / Double(all.count))
  }

  /// Times single operations on one thread: 200,000, or as many as fit in `nanoseconds`.
  func tail(within nanoseconds: Double) throws(Failure) -> (p99: Double, p999: Double) {
    let (first, most, workload) = (nextOperation, 200_000, workload)
    let (lap, times) = onThreads(1) { _ in
      var times: [Double] = []
      times.reserveCapacity(most)
      let deadline = now() + nanoseconds
      let lap = Self.lap(.wall) { tick in
        for operation in first..<first + most {
          let start = now()
          workload.run(operation..<operation + 1, tick)
          times.append(now() - start)
          if start > deadline { break }
        }
      }
      return (lap, times.sorted())
    }[0]
    try check(lap.sum, for: take(times.count))
    return (times.percentile(0.99), times.percentile(0.999))
  }

  private func take(_ count: Int) -> Range<Int> {
    nextOperation += count
    return nextOperation - count..<nextOperation
  }

  private func check(_ sum: Int, for operations: Range<Int>) throws(Failure) {
    let shape = scenario.shape
    let expected = operations.reduce(0) { $0 &+ (scenario.expectedSum?($1) ?? shape.weight(ofKey: shape.key(for: $1))) }
    guard sum != expected else { return }
    throw Failure(
      message:
        "\(scenario.name) on \(contender.rawValue): deliveries were lost or repeated (sum \(sum), expected \(expected))",
      isUsage: false)
  }

  private func onThreads<Result: Sendable>(_ count: Int, _ body: @escaping @Sendable (Int) -> Result) -> [Result] {
    let (shape, workload) = (scenario.shape, workload)
    func run() -> [Result] { Threads.together(count, freeingMain: shape.destination.isMain, body) }
    return shape.hasChurn ? Threads.repeating({ workload.churn($0) }, during: run) : run()
  }

  private static func lap(_ timing: Timing, _ body: (Tick) -> Void) -> Lap {
    let tally = Tally()
    let (allocations, start) = (allocation_counter_read(), timing.read())
    body(tally.tick)
    return Lap(
      start: start, end: timing.read(), sum: tally.take(), allocations: allocation_counter_read() - allocations)
  }
}
