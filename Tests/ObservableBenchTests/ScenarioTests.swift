import Foundation
import Observable
import Synchronization
import Testing

@testable import ObservableBench

struct ScenarioTests {
  @Test func releasedNamesStay() {
    let released = """
      fan-out-1 fan-out-10 fan-out-100 int-keys-1k string-keys-1k int-keys-1M churn-10 emitter-fan-out-1 \
      emitter-fan-out-10 emitter-fan-out-100 emitter-int-keys-1k emitter-int-keys-1M int-keys-1k-threads-2 \
      fan-out-10-threads-2 emitter-fan-out-10-threads-2 emitter-fan-out-10-threads-4 emitter-fan-out-10-threads-8 \
      emitter-fan-out-10-threads-16 value-10 subject-10 quick-10 key-path-10 queued-10 add-remove subscribe-cancel \
      add-remove-1k add-remove-10k add-remove-100k add-remove-1M
      """
    #expect(Set(released.split(separator: " ").map(String.init)).subtracting(Catalogue.all.map(\.name)) == [])
  }

  @Test func everyScenarioHasAHandWrittenBaseline() throws {
    for scenario in Catalogue.all {
      let byHand = Contender.handWritten.filter(scenario.baselines.keys.contains)
      let wantsStreams = scenario.name.contains(/^(paced-)?(stream|actor)-/)
      #expect(!byHand.isEmpty && (byHand == [.asyncStream]) == wantsStreams, "\(scenario.name)")
    }
    #expect(try scenarios("--quick").contains { $0.baselines[.asyncStream] != nil })
  }

  @Test(arguments: [Shape.Destination.stream, .actor])
  func aQuickRunHasPacedScenariosBesideAFloodedOne(_ destination: Shape.Destination) throws {
    let found = try scenarios("--quick").filter { $0.shape.destination == destination }
    #expect(found.map(\.load) == [.flooded, .paced, .paced])
    #expect(found.map(\.batch) == [nil, 1000, 10_000])
  }

  @Test func aPacedValueHasArrivedBeforeTheNextIsSent() {
    var runs: [Range<Int>] = []
    let tally = Tally()
    Scenario.oneAtATime(Workload { operations, _ in runs.append(operations) }).run(5..<8, tally.tick)
    #expect(runs == [5..<6, 6..<7, 7..<8])
  }

  @Test func longStringsHaveThirtyCharactersAtEverySize() {
    #expect(Set(Shape(keys: 1001).longStrings.map(\.count)) == [30])
  }

  @Test func removalIsShuffled() {
    var removed: [Int] = []
    let (membership, tally) = (
      Membership(add: { _ in }, remove: { removed.append($0.weight) }, notify: { _ in }), Tally()
    )
    membership.allAtOnce(Shape(observers: 100).makeReceivers()).run(0..<1, tally.tick)
    #expect(removed.sorted() == Array(1...100))
    #expect((35...65).contains(zip(removed, removed.dropFirst()).count(where: <)))
  }

  @Test func noneOfTheIdleThreadsEndsBeforeAllHaveRun() {
    let (lock, threads) = (NSLock(), Guarded<[Int]>([]))
    let dismiss = Threads.startIdle(12) {
      lock.withLock { threads.state.withLock { $0.append(pthread_self().hashValue) } }
    }
    dismiss()
    // The system gives a thread's identifier again once it has ended.
    #expect(threads.state.withLock { Set($0).count } == 12)
  }
}
