import Foundation
import Synchronization

/// The threads that a measurement starts.
enum Threads {
  /// Starts the threads first, and then lets them go at once.
  ///
  /// - Parameter freeingMain: Whether the main actor must be able to run meanwhile.
  static func together<Result: Sendable>(
    _ count: Int, freeingMain: Bool, _ body: @escaping @Sendable (Int) -> Result
  ) -> [Result] {
    let servesMain = freeingMain && Thread.isMainThread
    guard count > 1 || servesMain else { return [body(0)] }
    let (ready, group) = (Counter(), DispatchGroup())
    let slots = (0..<count).map { _ in Guarded<Result?>(nil) }
    start(count, in: group) { thread in
      ready.value.add(1, ordering: .relaxed)
      while ready.value.load(ordering: .relaxed) < count { sched_yield() }
      let result = body(thread)
      slots[thread].state.withLock { $0 = result }
    }
    if servesMain { runMainLoop(until: group) } else { group.wait() }
    return slots.map { slot in slot.state.withLock { $0! } }
  }

  /// Runs `body` while another thread does `chore` over and over, with the number of its turn.
  static func repeating<Result>(_ chore: @escaping @Sendable (Int) -> Void, during body: () -> Result) -> Result {
    let (stop, started, group) = (Counter(), DispatchSemaphore(value: 0), DispatchGroup())
    start(1, in: group) { _ in
      started.signal()
      for turn in 0... {
        chore(turn)
        if stop.value.load(ordering: .relaxed) != 0 { break }
      }
    }
    started.wait()
    defer {
      stop.value.store(1, ordering: .relaxed)
      group.wait()
    }
    return body()
  }

  /// Each thread runs `body` once, and then sleeps until the returned closure is called. That waits for their ends.
  static func startIdle(_ count: Int, after body: @escaping @Sendable () -> Void) -> () -> Void {
    let (arrived, dismissed, ended) = (DispatchGroup(), DispatchGroup(), DispatchGroup())
    for _ in 0..<count { arrived.enter() }
    dismissed.enter()
    start(count, in: ended) { _ in
      body()
      arrived.leave()
      dismissed.wait()
    }
    arrived.wait()
    return {
      dismissed.leave()
      ended.wait()
    }
  }

  private static func start(_ count: Int, in group: DispatchGroup, _ body: @escaping @Sendable (Int) -> Void) {
    for thread in 0..<count {
      group.enter()
      Thread.detachNewThread {
        body(thread)
        group.leave()
      }
    }
  }

  private static func runMainLoop(until group: DispatchGroup) {
    let done = Counter()
    group.notify(queue: .main) { done.value.store(1, ordering: .relaxed) }
    while done.value.load(ordering: .relaxed) == 0 { _ = RunLoop.main.run(mode: .default, before: .distantFuture) }
  }

  private final class Counter: Sendable {
    let value: Atomic<Int> = Atomic(0)
  }
}
