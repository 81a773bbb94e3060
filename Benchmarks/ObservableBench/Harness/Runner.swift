import CAllocationCounter
import Foundation
import Synchronization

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
    var start: Double = 0
    var end: Double = 0
    var sum: Int = 0
    var allocations: Int = 0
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
    let (threads, workload) = (scenario.shape.threads, workload)
    let all = take(count * threads)
    let laps = whileChurning {
      Self.together(threads) { thread in
        let first = all.lowerBound + thread * count
        return Self.lap { workload.run(first..<first + count, $0) }
      }
    }
    try check(laps.reduce(0) { $0 &+ $1.sum }, for: all)
    return Sample(
      nanoseconds: (laps.map(\.end).max()! - laps.map(\.start).min()!) / Double(all.count),
      allocations: Double(laps.reduce(0) { $0 + $1.allocations }) / Double(all.count))
  }

  /// Times single operations.
  func tail() throws(Failure) -> (p99: Double, p999: Double) {
    let all = take(200_000)
    var times = [Double](repeating: 0, count: all.count)
    let lap = whileChurning {
      Self.lap { tick in
        for operation in all {
          let start = now()
          workload.run(operation..<operation + 1, tick)
          times[operation - all.lowerBound] = now() - start
        }
      }
    }
    try check(lap.sum, for: all)
    times.sort()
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

  private func whileChurning<Result>(_ body: () -> Result) -> Result {
    guard scenario.hasChurn else { return body() }
    let (stop, started, ended, workload) = (
      Counter(), DispatchSemaphore(value: 0), DispatchSemaphore(value: 0), workload
    )
    Thread.detachNewThread {
      started.signal()
      while stop.value.load(ordering: .relaxed) == 0 { workload.churn() }
      ended.signal()
    }
    started.wait()
    defer {
      stop.value.store(1, ordering: .relaxed)
      ended.wait()
    }
    return body()
  }

  private static func lap(_ body: (Tick) -> Void) -> Lap {
    // A cache line of its own, since with queued delivery another thread writes it.
    let sum = UnsafeMutableRawPointer.allocate(byteCount: 128, alignment: 128).initializeMemory(as: Int.self, to: 0)
    defer { sum.deallocate() }
    let (allocations, start) = (allocation_counter_read(), now())
    body(Tick(sum: sum))
    return Lap(start: start, end: now(), sum: sum.pointee, allocations: allocation_counter_read() - allocations)
  }

  /// Starts the threads first, and then lets them go at once.
  private static func together(_ threads: Int, _ body: @escaping @Sendable (Int) -> Lap) -> [Lap] {
    guard threads > 1 else { return [body(0)] }
    let (ready, group) = (Counter(), DispatchGroup())
    let slots = (0..<threads).map { _ in Guarded(Lap()) }
    for thread in 0..<threads {
      group.enter()
      Thread.detachNewThread {
        ready.value.add(1, ordering: .relaxed)
        while ready.value.load(ordering: .relaxed) < threads { sched_yield() }
        let lap = body(thread)
        slots[thread].state.withLock { $0 = lap }
        group.leave()
      }
    }
    group.wait()
    return slots.map { slot in slot.state.withLock { $0 } }
  }

  private final class Counter: Sendable {
    let value: Atomic<Int> = Atomic(0)
  }
}
