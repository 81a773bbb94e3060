import Synchronization

/// Runs one subscription's calls on the main actor. The calls of all these schedulers wait in one line.
///
/// They run in a task, not a block on the main queue: in a program without a main run loop, only a task lets a cast
/// find a main-actor conformance. Calls that arrive together share one.
@usableFromInline
final class MainActorScheduler: Scheduler, @unchecked Sendable {
  /// Whether a sender on the main actor makes the call at once, provided that none waits for one of its parties.
  @usableFromInline
  enum Shortcut {
    case never, always
    /// Not inside another call of this scheduler.
    case unlessNested
  }

  /// The owner and the sources.
  private let parties: [ObjectIdentifier]
  private let shortcut: Shortcut
  private let waitingCount: Atomic<Int> = Atomic(0)
  /// Only the main actor touches it.
  @exclusivity(unchecked) private var runningCount: Int = 0

  @usableFromInline
  init(parties: [ObjectIdentifier] = [], shortcut: Shortcut = .never) {
    (self.parties, self.shortcut) = (parties, shortcut)
  }

  @usableFromInline
  var description: String { "main actor" }

  @usableFromInline
  var hasShortcut: Bool { shortcut != .never }

  /// Makes the call at once if it may, and returns whether it did.
  @usableFromInline
  func takeShortcut(_ call: () -> Void) -> Bool {
    let line = MainActorQueue.shared
    guard MainThread.isOnMainActor, shortcut == .always || runningCount == 0,
      line.lock.withLock({ !parties.contains { line.busySchedulers[$0] != nil } })
    else { return false }
    run(call)
    return true
  }

  @usableFromInline
  func prepare(_ call: @escaping @Sendable () -> Void) -> () -> Void { { self.deliver(call) } }

  @usableFromInline
  func deliver(_ call: @escaping @Sendable () -> Void) {
    let line = MainActorQueue.shared
    line.lock.withLock {
      if waitingCount.add(1, ordering: .relaxed).oldValue == 0 { line.count(1, for: parties) }
      line.calls.append((self, call))
      // Started under the lock, so that whatever any sender enqueues on the main actor next comes after its call.
      if line.calls.count == 1 { Task.detached { @MainActor in Self.runWaiting(in: line) } }
    }
  }

  @MainActor
  private static func runWaiting(in line: MainActorQueue) {
    var calls: [(MainActorScheduler, () -> Void)] = []
    line.lock.withLock { swap(&calls, &line.calls) }
    calls.reverse()
    while let (scheduler, call) = calls.popLast() {
      if scheduler.waitingCount.subtract(1, ordering: .relaxed).newValue == 0 {
        line.lock.withLock { line.count(-1, for: scheduler.parties) }
      }
      scheduler.run(call)
    }
  }

  private func run(_ call: () -> Void) {
    guard shortcut == .unlessNested else { return call() }
    runningCount += 1
    call()
    runningCount -= 1
  }

  private final class MainActorQueue: @unchecked Sendable {
    static let shared: MainActorQueue = MainActorQueue()

    let lock: Lock = Lock()
    @exclusivity(unchecked) var calls: [(MainActorScheduler, () -> Void)] = []
    /// For each party, how many of its schedulers have a call in the line.
    private(set) var busySchedulers: [ObjectIdentifier: Int] = [:]

    func count(_ change: Int, for parties: [ObjectIdentifier]) {
      for party in parties {
        let count = busySchedulers[party, default: 0] + change
        busySchedulers[party] = count == 0 ? nil : count
      }
      busySchedulers.shrinkIfSparse()
    }
  }
}
