import CAllocationCounter
import Foundation
import Observable

struct Measurement {
  let scenario: String
  var group: String = ""
  var load: Load?
  let contender: Contender
  /// For each operation, one from each sample, in rising order. With several threads: wall time over all operations.
  /// When paced: processor time.
  let nanoseconds: [Double]
  var allocations: Double?
  var bytesPerRegistration: Double?
  /// Of single notifications, with the clock's cost included.
  var tail: (p99: Double, p999: Double)?

  var median: Double { nanoseconds.percentile(0.5) }

  /// Half the distance between the quartiles, as a share of the median.
  var spread: Double { (nanoseconds.percentile(0.75) - nanoseconds.percentile(0.25)) / 2 / median }
}

extension [Double] {
  /// Of a sorted array.
  func percentile(_ share: Double) -> Double { self[Int((Double(count - 1) * share).rounded())] }
}

/// Warms each contender up, and then samples them in turns, so that a change in the machine's speed hits all alike.
struct Harness {
  struct Pace {
    static let quick: Pace = Pace(samples: 7, sampleNanoseconds: 10e6)
    static let full: Pace = Pace(samples: 15, sampleNanoseconds: 25e6)

    let samples: Int
    let sampleNanoseconds: Double

    var tailNanoseconds: Double { sampleNanoseconds * 100 }
  }

  /// Below this, the resident size is too coarse to divide.
  private static let fewestRegistrationsToWeigh: Int = 100_000

  /// A scenario whose single operations are slow stops early.
  private static let nanosecondsPerScenario: Double = 3e9
  private static let fewestSamples: Int = 3

  let backends: [Backend]
  let pace: Pace

  func measure(_ scenario: Scenario) throws(Failure) -> [Measurement] {
    let dismiss = Threads.startIdle(scenario.shape.idleThreads) { [backends] in
      for backend in backends {
        let emitter = Emitter<Void>(backend: backend)
        emitter.subscribe {}.detach()
        emitter.send()
      }
    }
    defer { dismiss() }
    var runners = backends.map { backend in
      makeRunner(scenario, Contender(backend)) { scenario.library(backend, $0, $1) }
    }
    for contender in Contender.allCases {
      if let baseline = scenario.baselines[contender] { runners.append(makeRunner(scenario, contender, baseline)) }
    }

    var counts: [Int] = []
    for runner in runners { counts.append(try runner.warmUp(toFill: pace.sampleNanoseconds)) }
    var samples = runners.map { _ in [Runner.Sample]() }
    let deadline = now() + Self.nanosecondsPerScenario
    for round in 0..<pace.samples where round < Self.fewestSamples || now() < deadline {
      for (index, runner) in runners.enumerated() {
        samples[index].append(try runner.sample(operations: counts[index]))
      }
    }

    var measurements: [Measurement] = []
    for (runner, samples) in zip(runners, samples) {
      let share = Double(scenario.batch ?? 1)
      let allocations = samples.map { $0.allocations / share }.sorted().percentile(0.5)
      measurements.append(
        Measurement(
          scenario: scenario.name, group: scenario.group, load: scenario.load, contender: runner.contender,
          nanoseconds: samples.map { $0.nanoseconds / share }.sorted(),
          allocations: allocation_counter_is_available() ? allocations : nil,
          bytesPerRegistration: runner.bytesPerRegistration,
          tail: scenario.shape.hasChurn ? try runner.tail(within: pace.tailNanoseconds) : nil))
    }
    return measurements
  }

  /// Each contender gets receivers of its own, since one `weak` reference slows every later retain of an object.
  private func makeRunner(_ scenario: Scenario, _ contender: Contender, _ make: Scenario.Baseline) -> Runner {
    let receivers = scenario.shape.makeReceivers()
    let isWeighed = receivers.count >= Self.fewestRegistrationsToWeigh && scenario.batch == nil
    let before = isWeighed ? Machine.residentBytes() : nil
    let runner = Runner(
      scenario: scenario, contender: contender, workload: make(scenario.shape, receivers), keeping: receivers)
    if let before, let after = Machine.residentBytes() {
      runner.bytesPerRegistration = max(after - before, 0) / Double(receivers.count)
    }
    return runner
  }
}
