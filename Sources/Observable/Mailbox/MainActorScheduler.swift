import Synchronization

/// Runs one subscriber's calls on the main actor. The calls of all these schedulers wait in one queue.
///
/// They run in a task, not a block on the main queue: in a program without a main run loop, only a task lets a cast
/// find a main-actor conformance. Calls that arrive together share one.
@usableFromInline
final class MainActorScheduler: Scheduler, @unchecked Sendable {
  /// Whether a sender on the main actor makes the call at once, provided that it overtakes none for the same owner or
  /// from the same source.
  @usableFromInline
  let hasShortcut: Bool
  private let waitingCount: Atomic<Int> = Atomic(0)
  /// Only the main actor touches it.
  @exclusivity(unchecked) private var runningCount: Int = 0
  // The queue's lock guards these.
  @exclusivity(unchecked) private var ownerAndSources: [ObjectIdentity]
  /// How often those are counted as busy. The count for one run of calls may be taken back after that for the next.
  @exclusivity(unchecked) private var timesCounted: Int = 0

  @usableFromInline
  init(owner: AnyObject? = nil, hasShortcut: Bool = false) {
    ownerAndSources = owner.map { [UInt(bitPattern: ObjectIdentifier($0))] } ?? []
    self.hasShortcut = hasShortcut
  }

  @usableFromInline
  var description: String { "main actor" }

  @usableFromInline
  static func hasWaitingCall(for owner: AnyObject) -> Bool {
    let queue = MainActorQueue.shared
    return queue.lock.withLock { queue.busyCounts[UInt(bitPattern: ObjectIdentifier(owner))] != nil }
  }

  func keepOrder(with source: ObjectIdentity) {
    let queue = MainActorQueue.shared
    queue.lock.withLock {
      guard ownerAndSources.last != source else { return }
      ownerAndSources.append(source)
      queue.count(timesCounted, for: [source])
    }
  }

  /// Makes the call at once if it may, and returns whether it did.
  @usableFromInline
  func takeShortcut(mayNest: Bool, _ call: () -> Void) -> Bool {
    let queue = MainActorQueue.shared
    guard MainThread.isOnMainActor, mayNest || runningCount == 0,
      queue.lock.withLock({ !ownerAndSources.contains { queue.busyCounts[$0] != nil } })
    else { return false }
    run(call)
    return true
  }

  @usableFromInline
  func prepare(_ call: @escaping @Sendable () -> Void) -> () -> Void { { self.deliver(call) } }

  @usableFromInline
  func deliver(_ call: @escaping @Sendable () -> Void) {
    let queue = MainActorQueue.shared
    queue.lock.withLock {
      if waitingCount.add(1, ordering: .relaxed).oldValue == 0 { countUnderLock(1, in: queue) }
      queue.calls.append((self, call))
      // Started under the lock, so that whatever any sender enqueues on the main actor next comes after its call.
      if queue.calls.count == 1 { Task.detached { @MainActor in Self.runWaiting(in: queue) } }
    }
  }

  @MainActor
  private static func runWaiting(in queue: MainActorQueue) {
    var calls = queue.lock.withLock { exchange(&queue.calls, with: Fifo()) }
    while let (scheduler, call) = calls.popFirst() {
      if scheduler.waitingCount.subtract(1, ordering: .relaxed).newValue == 0 {
        queue.lock.withLock { scheduler.countUnderLock(-1, in: queue) }
      }
      scheduler.run(call)
    }
  }

  private func countUnderLock(_ change: Int, in queue: MainActorQueue) {
    timesCounted += change
    queue.count(change, for: ownerAndSources)
  }

  private func run(_ call: () -> Void) {
    guard hasShortcut else { return call() }
    runningCount += 1
    call()
    runningCount -= 1
  }
}

private final class MainActorQueue: @unchecked Sendable {
  static let shared: MainActorQueue = MainActorQueue()

  let lock: Lock = Lock()
  @exclusivity(unchecked) var calls: Fifo<(MainActorScheduler, () -> Void)> = Fifo()
  /// For each owner and source, how many of its schedulers have a call that waits.
  private(set) var busyCounts: [ObjectIdentity: Int] = [:]

  func count(_ change: Int, for identities: [ObjectIdentity]) {
    for identity in identities {
      let count = busyCounts[identity, default: 0] + change
      busyCounts[identity] = count == 0 ? nil : count
    }
    busyCounts.shrinkIfSparse()
  }
}
