/// A clock that moves only when a test moves it.
package final class TestClock: Clock {
  package struct Instant: InstantProtocol {
    let offset: Duration

    package func advanced(by duration: Duration) -> Instant { Instant(offset: offset + duration) }

    package func duration(to other: Instant) -> Duration { other.offset - offset }

    package static func < (left: Instant, right: Instant) -> Bool { left.offset < right.offset }
  }

  private typealias Sleeper = (deadline: Instant, task: CheckedContinuation<Void, Never>)

  private let state = Locked<(now: Instant, sleepers: [Int: Sleeper])>((Instant(offset: .zero), [:]))
  private let sleeps = Locked(0)

  package init() {}

  package var now: Instant { state.value.now }
  package var minimumResolution: Duration { .zero }
  package var sleeperCount: Int { state.value.sleepers.count }
  package var sleepCount: Int { sleeps.value }

  package func sleep(until deadline: Instant, tolerance: Duration?) async throws {
    let id = sleeps.increment()
    await withTaskCancellationHandler {
      await withCheckedContinuation { task in
        state.with {
          if deadline <= $0.now || Task.isCancelled { task.resume() } else { $0.sleepers[id] = (deadline, task) }
        }
      }
    } onCancel: {
      state.with { $0.sleepers.removeValue(forKey: id) }?.task.resume()
    }
    try Task.checkCancellation()
  }

  package func advance(seconds: Int) {
    state.with { state in
      state.now = state.now.advanced(by: .seconds(seconds))
      for (id, sleeper) in state.sleepers where sleeper.deadline <= state.now {
        state.sleepers[id] = nil
        sleeper.task.resume()
      }
    }
  }
}
