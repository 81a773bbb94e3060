import Dispatch

/// The work that was under way at one moment, for a wait that gives up only when that gets no further.
package struct PendingWork: Sendable {
  private final class Gauge: Latch.Blocker, @unchecked Sendable {
    private let read: @Sendable () -> Int

    init(_ read: @escaping @Sendable () -> Int) { self.read = read }

    override var progress: Int { read() }
  }

  private let latches: [Latch]

  init(latches: [Latch]) { self.latches = latches }

  package init(_ parts: [PendingWork]) { latches = parts.flatMap(\.latches) }

  /// Work that lasts until `lend` has let go of the object, and then goes on as `next`.
  ///
  /// - Parameter progress: A count that rises as the first part gets on.
  package init(
    heldBy lend: (any AnyObject & Sendable) -> Void, progress: @escaping @Sendable () -> Int,
    then next: @escaping @Sendable () -> PendingWork = { PendingWork([]) }
  ) {
    let latch = Latch(blocker: Gauge(progress))
    latches = [latch]
    lend(Finally { latch.open(then: next().latches) })
  }

  /// How many values wait in the mailboxes that are not done.
  package var waitingCount: Int {
    var counts: [ObjectIdentifier: Int] = [:]
    for case let mailbox as Subscription in closedLatches.map(\.blocker) {
      counts[ObjectIdentifier(mailbox)] = mailbox.pendingCount
    }
    return counts.values.reduce(0, +)
  }

  /// It goes on in a cancelled task, and leaves out a handler that is waiting for the caller.
  ///
  /// - Returns: `false` if `patience` has gone by without progress.
  package nonisolated(nonsending) func wait(patience: Duration) async -> Bool {
    while true {
      let (before, limit) = (position, DispatchTime.after(patience))
      if await Latch.wait(for: latches, isCancellable: false, limit: limit) || .now() < limit { return true }
      if position == before { return false }
    }
  }

  /// Only work that is still awaited counts. Otherwise a busy handler that is done would hide one that is stuck.
  private var position: [ObjectIdentifier: Int] {
    Dictionary(closedLatches.map { (ObjectIdentifier($0), $0.blocker?.progress ?? 0) }) { first, _ in first }
  }

  private var closedLatches: [Latch] {
    var (closed, unvisited): ([Latch], [Latch]) = ([], latches)
    while let latch = unvisited.popLast() {
      if latch.isOpen { unvisited += latch.successors } else { closed.append(latch) }
    }
    return closed
  }
}
