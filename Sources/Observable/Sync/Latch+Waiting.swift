extension Latch {
  /// Waits for each latch and its successors. Inside an `async` handler, it leaves out a latch whose blocker is waiting for
  /// that handler, since both would wait for ever.
  ///
  /// It waits for one at a time. So it has one place in one list of waiters, however many mailboxes there are.
  ///
  /// - Returns: `false` if one was left out, or if the task was cancelled and that is allowed.
  static nonisolated(nonsending) func wait(for latches: [Latch], isCancellable: Bool) async -> Bool {
    var (isWhole, lists, caller) = (true, [latches[...]], HandlerTask.currentMailbox.map { Caller(mailbox: $0) })
    while !lists.isEmpty {
      guard let latch = lists[lists.count - 1].popFirst() else {
        lists.removeLast()
        continue
      }
      if latch.successors == nil {
        guard caller?.beginWaiting(for: latch) ?? true else {
          isWhole = false
          continue
        }
        await latch.suspend(isCancellable: isCancellable)
        caller?.endWaiting()
      }
      guard let successors = latch.successors else { return false }
      if !successors.isEmpty { lists.append(successors[...]) }
    }
    return isWhole && !(isCancellable && Task.isCancelled)
  }
}

/// A wait inside a handler, which holds up that handler's mailbox. Such waits form a graph, which is kept free of cycles.
/// `Tests/Spin/cycle.pml` models this.
private struct Caller {
  private final class Edge: Sendable {
    let latch: Latch

    init(_ latch: Latch) { self.latch = latch }
  }

  /// What each mailbox's handler is waiting for. Its child tasks may wait for several latches.
  private static let edges: Guarded<MultiMap<ObjectIdentifier, Edge>> = Guarded(MultiMap())

  private let mailbox: ObjectIdentifier
  private var edge: Edge?
  /// The mailboxes that were found to wait for this one. Without it, each in a line of waits would be followed anew.
  private var heldUp: Set<ObjectIdentifier> = []

  init(mailbox: ObjectIdentifier) { self.mailbox = mailbox }

  /// Returns `false` if that would close a cycle.
  mutating func beginWaiting(for latch: Latch) -> Bool {
    guard let blocker = latch.blocker else { return true }
    guard !heldUp.contains(blocker) else { return false }
    return Self.edges.withLock { edges in
      guard !isAwaited(by: blocker, in: edges) else { return false }
      (edge, heldUp) = (Edge(latch), [])
      edges.insert(edge!, at: mailbox)
      return true
    }
  }

  mutating func endWaiting() {
    if let edge = edge.take() { Self.edges.withLock { $0.remove(edge, at: mailbox) } }
  }

  /// Follows the waits forwards, depth first.
  private mutating func isAwaited(by blocker: ObjectIdentifier, in edges: MultiMap<ObjectIdentifier, Edge>) -> Bool {
    var (path, seen): ([ObjectIdentifier], Set<ObjectIdentifier>) = ([], [])
    var unvisited = [(mailbox: blocker, depth: 0)]
    while let (next, depth) = unvisited.popLast() {
      path.removeLast(path.count - depth)
      if next == mailbox || heldUp.contains(next) {
        heldUp.formUnion(path)
        return true
      }
      guard seen.insert(next).inserted else { continue }
      path.append(next)
      // A waiter whose latch has opened is held up no longer, though it may have yet to wake.
      for edge in edges[next] where edge.latch.successors == nil { unvisited.append((edge.latch.blocker!, depth + 1)) }
    }
    return false
  }
}
