import Foundation
import Observable
import TestSupport
import Testing

struct OrderTests {
  /// Promise: Order of calls.
  @Test(arguments: Flavour.all)
  func callsInTheOrderOfAdding(_ flavour: Flavour) {
    let (source, log) = (Source(flavour), Log<Int>())
    let ears = (0..<200).map { index in Ear { _ in log.add(index) } }
    for ear in ears { source.add(ear) }
    for index in 0..<200 where index % 5 != 0 { source.remove(ears[index]) }
    source.add(ears[1])
    source.send(0)
    #expect(log.value == Array(stride(from: 0, to: 200, by: 5)) + [1])
    #expect(source.count() == 41)
    extendLifetime(ears)
  }

  /// Promise: Adding twice.
  @Test(arguments: Flavour.storingObjects)
  func addingAgainChangesOnlyTheDelivery(_ flavour: Flavour) {
    let (source, log, held) = (Source(flavour), Log<String>(), HeldQueue())
    let (first, second) = (Ear { log.add("first \($0)") }, Ear { log.add("second \($0)") })
    source.add(first)
    source.add(second)
    source.add(first, delivery: .queue(held.queue))
    source.send(1)
    source.add(first)
    source.send(2)
    held.drain()
    #expect(log.value == ["second 1", "first 2", "second 2", "first 1"])
    extendLifetime((first, second))
  }

  /// Promise: Adding twice.
  @Test(arguments: Flavour.storingClosures)
  func closuresAreNeverMerged(_ flavour: Flavour) {
    let (source, log) = (Source(flavour), Log<Int>())
    let ear = Ear { log.add($0) }
    source.add(ear)
    source.add(ear)
    source.send(1)
    source.remove(ear)
    source.send(2)
    #expect(log.value == [1, 1])
  }

  /// Promise: Exactly once.
  @Test(arguments: Flavour.all)
  func oneAddedByACallbackHearsOnlyLaterNotifications(_ flavour: Flavour) {
    let (source, log) = (Source(flavour), Log<Int>())
    let late = (0..<20).map { _ in Ear { log.add($0) } }
    let first = Ear { value in
      guard value == 1 else { return }
      for ear in late { source.add(ear) }
      source.send(2)
    }
    source.add(first)
    source.send(1)
    #expect(log.value == Array(repeating: 2, count: 20))
    source.remove(first)
  }

  /// Promise: Removal.
  @Test(arguments: Flavour.all)
  func oneRemovedByAnEarlierCallbackIsSkipped(_ flavour: Flavour) {
    let (source, log) = (Source(flavour), Log<Int>())
    let others = (0..<50).map { index in Ear { _ in log.add(index) } }
    let first = Ear { _ in
      for ear in others.dropLast() { source.remove(ear) }
      source.add(others[0])
    }
    for ear in [first] + others { source.add(ear) }
    source.send(1)
    #expect(log.value == [49])
    source.remove(first)
  }

  /// Promise: Removal.
  @Test(arguments: Flavour.withDelivery)
  func removalDropsWaitingDeliveries(_ flavour: Flavour) {
    let (source, log, held) = (Source(flavour), Log<Int>(), HeldQueue())
    let ear = Ear { log.add($0) }
    source.add(ear, delivery: .queue(held.queue))
    source.send(1)
    source.remove(ear)
    source.add(ear, delivery: .queue(held.queue))
    source.send(2)
    held.drain()
    #expect(log.value == [2])
    extendLifetime(ear)
  }

  /// Promise: Finishing.
  @Test(arguments: Flavour.withDelivery)
  func releasingTheSourceIsNoRemoval(_ flavour: Flavour) {
    let (log, held, census) = (Log<Int>(), HeldQueue(), Census())
    let ear = Ear { log.add($0) }
    do {
      let source = Source(flavour)
      source.add(ear, delivery: .queue(held.queue), keeping: census.member())
      for value in 1...3 { source.send(value) }
    }
    held.drain()
    #expect(log.value == [1, 2, 3])
    #expect(census.alive == 0)
    extendLifetime(ear)
  }

  /// Promise: Queued calls.
  @Test(arguments: Flavour.withDelivery)
  func aQueueIsFirstInFirstOutAndNeverSkipped(_ flavour: Flavour) {
    let (source, log, queue) = (Source(flavour), Log<Int>(), DispatchQueue(label: "chosen"))
    let ear = Ear {
      dispatchPrecondition(condition: .onQueue(queue))
      log.add($0)
    }
    source.add(ear, delivery: .queue(queue))
    queue.sync {
      source.send(0)
      #expect(log.value == [])
    }
    for value in 1..<300 { source.send(value) }
    #expect(queue.sync { log.value } == Array(0..<300))
    extendLifetime(ear)
  }

  /// Promise: Queued calls.
  @MainActor @Test(arguments: Flavour.withDelivery)
  func theMainActorIsFirstInFirstOutAndNeverSkipped(_ flavour: Flavour) async {
    let (source, log) = (Source(flavour), Log<Int>())
    let ear = Ear {
      MainActor.preconditionIsolated()
      log.add($0)
    }
    source.add(ear, delivery: .mainActor)
    source.send(0)
    #expect(log.value == [])
    onThreads(1) { _ in for value in 1..<300 { source.send(value) } }
    await mainActorCatchesUp()
    #expect(log.value == Array(0..<300))
    extendLifetime(ear)
  }

  /// Promise: Exactly once.
  @Test(arguments: Flavour.threadSafe)
  func racingWritersAndDeathsLoseNoNotification(_ flavour: Flavour) {
    let (source, heard, census) = (Source(flavour), Locked(0), Census())
    let steady = Ear { _ in heard.increment() }
    source.add(steady)
    onThreads(6) { index in
      for round in 0..<500 {
        guard index >= 3 else {
          source.send(round)
          continue
        }
        let member = census.member()
        let passing = Ear { _ in member.touch() }
        source.add(passing)
        if round % 2 == 0 { source.remove(passing) }
      }
    }
    #expect(heard.value == 1500)
    #expect(census.alive == 0)
    #expect(source.count() == 1)
    extendLifetime(steady)
  }
}

/// Returns once all that has been queued for the main actor has run.
func mainActorCatchesUp() async { await Task { @MainActor in }.value }
