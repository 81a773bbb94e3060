import Dispatch

/// A task or a thread that waits for some goals, one after another, and is woken by the last.
///
/// A wait that a handler's call makes holds up that handler, so waits form a graph. Before a wait queues for a mailbox,
/// it follows the graph backwards from its own. If it finds that one, queueing would close a circle, and it leaves the
/// goal out.
///
/// One lock guards all waits. It is taken before any mailbox's. `wait.pml` and `circle.pml` in `Tests/Spin` model this.
@usableFromInline
final class Wait: @unchecked Sendable {
  private struct Place: Hashable {
    let target: ObjectIdentifier
    let stage: Goal.Stage
  }

  private static let lock: Lock = Lock()
  /// Each in the order of the counts, so that a review stops at the first that is not reached.
  private nonisolated(unsafe) static var queues: [Place: ArraySlice<Wait>] = [:]

  private var goals: Goals?
  private var index: Int
  private var caller: Call?
  private var isWhole: Bool = true
  private var isCancelled: Bool = false
  /// Present while it is in a queue.
  private var wake: (() -> Void)?

  private var goal: Goal { goals!.all[index] }
  private var place: Place { Place(target: ObjectIdentifier(goal.target), stage: goal.stage) }

  /// Fails if there is nothing to wait for.
  private init?(_ goals: Goals) {
    guard let first = goals.all.firstIndex(where: { !$0.isReached }) else { return nil }
    (self.goals, index) = (goals, first)
  }

  /// Waits for the sends that are under way, which `holdDuringSends` lends an object to, and then for the handlers. Their
  /// goals are noted the moment that those sends have ended.
  static nonisolated(nonsending) func forHandlers(
    isCancellable: Bool, holdDuringSends: (AnyObject) -> Void, goals: @escaping @Sendable () -> [Goals]
  ) async -> Bool {
    if isCancellable, Task.isCancelled { return false }
    let noted = Guarded<[Goals]>([])
    let sends = Goal(releaseOf: holdDuringSends) {
      let goals = goals()
      noted.withLock { $0 = goals }
    }
    guard await until(Goals([sends]), isCancellable: isCancellable) else { return false }
    var isWhole = true
    for goals in noted.withLock({ $0 }) where !(await until(goals, isCancellable: isCancellable)) { isWhole = false }
    return isWhole
  }

  /// Returns whether every goal was reached.
  static nonisolated(nonsending) func until(_ goals: Goals, isCancellable: Bool) async -> Bool {
    if isCancellable, Task.isCancelled { return false }
    guard let wait = Wait(goals) else { return true }
    var doubt: Task<Void, any Error>?
    if let (call, isCertain) = Call.current {
      if isCertain { wait.caller = call } else { doubt = wait.attribute(to: call, after: .seconds(1)) }
    }
    defer { doubt?.cancel() }
    await withTaskCancellationHandler {
      await withCheckedContinuation { task in wait.begin { task.resume() } }
    } onCancel: {
      if isCancellable { wait.change { $0.isCancelled = true } }
    }
    return wait.end()
  }

  /// The same for a thread, with a limit.
  static func block(until goals: Goals, limit: DispatchTime) -> Bool {
    guard let wait = Wait(goals) else { return true }
    let done = DispatchSemaphore(value: 0)
    wait.begin { done.signal() }
    if done.wait(timeout: limit) == .timedOut { wait.change { $0.isCancelled = true } }
    return wait.end()
  }

  /// Moves on the waits whose goal the target has reached. Hold none of its locks.
  @usableFromInline
  static func review(_ target: any Awaitable) {
    var wakes: [() -> Void] = []
    lock.withLock {
      for stage in Goal.Stage.allCases {
        let place = Place(target: ObjectIdentifier(target), stage: stage)
        while let wait = queues[place]?.first, wait.goal.isReached {
          wait.leaveQueue()
          if let wake = wait.advance() { wakes.append(wake) }
        }
      }
    }
    for wake in wakes { wake() }
  }

  /// Whether a call is waiting for an unstructured task that it started cannot be known. One that goes on for so long is
  /// taken to be.
  private func attribute(to call: Call, after time: Duration) -> Task<Void, any Error> {
    Task.detached {
      try await Task.sleep(for: time)
      self.change { $0.caller = call }
    }
  }

  private func begin(wake: @escaping () -> Void) {
    Self.lock.withLock {
      self.wake = wake
      return advance()
    }?()
  }

  private func change(_ body: (Wait) -> Void) {
    Self.lock.withLock { () -> (() -> Void)? in
      body(self)
      guard wake != nil else { return nil }
      leaveQueue()
      return advance()
    }?()
  }

  private func end() -> Bool {
    let (isDone, goals) = Self.lock.withLock { (isWhole && index == self.goals?.all.count, self.goals.take()) }
    extendLifetime(goals)
    return isDone
  }

  // MARK: Under the lock

  /// Queues for the next goal, or returns how to wake the waiter.
  private func advance() -> (() -> Void)? {
    var heldUp: Set<ObjectIdentifier>?
    while !isCancelled, index < goals!.all.count {
      if !goal.isReached {
        heldUp = heldUp ?? mailboxesHeldUpByCaller()
        guard heldUp!.contains(place.target) else {
          Self.queues[place, default: []].insert(self, at: placeInQueue(afterEquals: true))
          return nil
        }
        isWhole = false
      }
      index += 1
    }
    return wake.take()
  }

  private func mailboxesHeldUpByCaller() -> Set<ObjectIdentifier> {
    guard let own = caller?.mailbox else { return [] }
    var (found, unvisited): (Set<ObjectIdentifier>, [ObjectIdentifier]) = ([own], [own])
    while let target = unvisited.popLast() {
      for stage in Goal.Stage.allCases {
        // A goal may have been reached, and its review be on its way.
        for wait in Self.queues[Place(target: target, stage: stage)] ?? [] where !wait.goal.isReached {
          if let mailbox = wait.caller?.mailbox, found.insert(mailbox).inserted { unvisited.append(mailbox) }
        }
      }
    }
    return found
  }

  private func placeInQueue(afterEquals: Bool) -> Int {
    guard let queue = Self.queues[place] else { return 0 }
    var (low, high, count) = (queue.startIndex, queue.endIndex, goal.count + (afterEquals ? 1 : 0))
    while low < high {
      let middle = (low + high) / 2
      if queue[middle].goal.count < count { low = middle + 1 } else { high = middle }
    }
    return low
  }

  private func leaveQueue() {
    let (place, start) = (place, placeInQueue(afterEquals: false))
    let index = Self.queues[place]![start...].firstIndex { $0 === self }!
    if index == Self.queues[place]!.startIndex {
      Self.queues[place]!.removeFirst()
    } else {
      Self.queues[place]!.remove(at: index)
    }
    if Self.queues[place]!.isEmpty { Self.queues[place] = nil }
    Self.queues.shrinkIfSparse()
  }
}
