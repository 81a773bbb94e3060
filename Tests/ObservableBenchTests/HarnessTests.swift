import Foundation
import Observable
import Synchronization
import Testing

@testable import ObservableBench

struct HarnessTests {
  /// On a thread of its own, since it blocks until tasks have run.
  private func measure(_ scenario: Scenario) async throws -> [ObservableBench.Measurement] {
    nonisolated(unsafe) let scenario = scenario
    let harness = Harness(backends: Backend.available, pace: Harness.Pace(samples: 2, sampleNanoseconds: 1))
    return try await withCheckedThrowingContinuation { done in
      Thread.detachNewThread { done.resume(with: Result { try harness.measure(scenario) }) }
    }
  }

  private func check(_ scenario: Scenario) async throws {
    var scenario = scenario
    // ThreadSanitizer misreads a contended Mutex. The same baselines run here on one thread.
    if scenario.shape.threads > 1 || scenario.shape.hasChurn { scenario.baselines = [:] }
    let measurements = try await measure(scenario)
    #expect(measurements.count == Backend.available.count + scenario.baselines.count)
    #expect(measurements.allSatisfy { ($0.tail != nil) == scenario.shape.hasChurn && $0.load == scenario.load })
  }

  @Test func everySmallScenarioDeliversOnEveryContender() async throws {
    for scenario in Catalogue.all
    where scenario.shape.registrations <= 1000 && !scenario.name.contains(/after-1k-threads|among-1M|-50k|00k/) {
      try await check(scenario)
    }
    #expect(Set(Catalogue.all.map(\.name)).count == Catalogue.all.count)
  }

  @Test func theLargeDictionaryScenariosDeliverAtASmallSize() async throws {
    try await check(Dictionaries.read(keys: 50))
    try await check(Dictionaries.write("small", Shape(observers: 10, keys: 5), in: .init(count: 9, bystanders: 4)))
  }

  @Test(arguments: ["immediate", "stream", "actor", "queue"])
  func aUsersWorkloadDelivers(delivery: String) async throws {
    let lines =
      Shape.KeyKind.allCases.map { "--keys 5 --key-kind \($0.rawValue)" } + ["--churn", "--keys 3 --threads 3 --churn"]
    for line in lines {
      for scenario in try scenarios("--observers 2 --delivery \(delivery) \(line)") { try await check(scenario) }
    }
  }

  @Test(arguments: ["--observers 2 --churn", "--observers 2 --keys 3 --churn"])
  func churnLeavesEveryObserverInPlace(line: String) throws {
    for scenario in try scenarios(line) {
      let (shape, receivers, tally) = (scenario.shape, scenario.shape.makeReceivers(), Tally())
      for workload in [scenario.library(.default, shape, receivers), scenario.baselines[.lock]!(shape, receivers)] {
        for turn in 0..<9 { workload.churn(turn) }
        workload.run(0..<9, tally.tick)
        #expect(tally.take() == (0..<9).reduce(0) { $0 + shape.weight(ofKey: shape.key(for: $1)) })
      }
      extendLifetime(receivers)
    }
  }

  @Test func theWriterChurnsOnlyWhenAsked() async throws {
    for hasChurn in [false, true] {
      let turns = Guarded(0)
      let workload = Workload(run: { _, _ in }, churn: { _ in turns.state.withLock { $0 += 1 } })
      let scenario = Scenario(
        name: "", summary: "", shape: Shape(hasChurn: hasChurn), expectedSum: { _ in 0 },
        library: { _, _, _ in workload })
      _ = try await measure(scenario)
      #expect(turns.state.withLock { $0 > 0 } == hasChurn)
    }
  }

  @Test func aLostDeliveryFailsTheRun() async {
    let lossy = Scenario(name: "lossy", summary: "", shape: Shape(observers: 3)) { backend, shape, receivers in
      Notifying.closures(backend, shape, receivers.dropLast())
    }
    #expect(await #expect(throws: Failure.self) { try await measure(lossy) }?.message.contains("lost") == true)
  }

  /// Whichever of 40 operations is lost or repeated, be it one that carries the receipt.
  @Test(arguments: [0, 1, 2])
  func aReceiptCountsEveryDelivery(copies: Int) {
    let (shape, operations) = (Shape(keys: 4), 100..<140)
    let weight = { shape.weight(ofKey: shape.key(for: $0)) }
    for faulty in operations {
      let (inboxes, tally) = (shape.makeReceivers().map(Inbox.init), Tally())
      let sender = Sender<Receipt?> { operations, receipt in
        for operation in operations {
          for _ in 0..<(operation == faulty ? copies : 1) { inboxes[shape.key(for: operation)].heard(receipt) }
        }
      }
      Receipt.workload(sender, shape, keeping: [], patience: .seconds(0)).run(operations, tally.tick)
      #expect((tally.take() == operations.map(weight).reduce(0, +)) == (copies == 1))
    }
  }
}
