import Dispatch

extension Latch {
  /// Waits for each latch and its successors. Inside an `async` handler, it leaves out a latch whose blocker is waiting for
  /// that handler, since both would wait for ever.
  ///
  /// It waits for one at a time. So it has one place in one list of waiters, however many mailboxes there are.
  ///
  /// - Returns: `false` if one was left out, if the limit was reached, or if the task was cancelled and that is allowed.
  static nonisolated(nonsending) func wait(for latches: [Latch], isCancellable: Bool, limit: DispatchTime? = nil) async
    -> Bool
  {
    var (isWhole, lists) = (true, [latches[...]])
    let caller = HandlerTask.currentHandler
    while var list = lists.popLast() {
      caller?.beginWaiting(forFirstOf: &list, isWhole: &isWhole)
      guard let latch = list.popFirst() else { continue }
      if !latch.isOpen { await latch.suspend(isCancellable: isCancellable, limit: limit) }
      caller?.endWaiting(for: latch)
      guard latch.isOpen else { return false }
      lists.append(list)
      if !latch.successors.isEmpty { lists.append(latch.successors[...]) }
    }
    return isWhole && !(isCancellable && Task.isCancelled)
  }
}

/// The waits inside handlers form a graph, which is kept free of cycles. `Tests/Spin/cycle.pml` models this.
extension Latch.Blocker {
  /// Guards that graph.
  private static let lock: Lock = Lock()
  private nonisolated(unsafe) static var lastSearch: Int = 0

  /// Drops the latches that need no wait or would close a cycle, and notes that this handler waits for the next.
  fileprivate func beginWaiting(forFirstOf latches: inout ArraySlice<Latch>, isWhole: inout Bool) {
    Self.lock.withLock {
      Self.lastSearch += 1
      finding = (Self.lastSearch, true)
      while let latch = latches.first {
        if latch.isOpen {
          guard latch.successors.isEmpty else { return }
        } else {
          guard let blocker = latch.blocker else { return }
          guard blocker.waitsForCaller(in: Self.lastSearch) else { return awaited.append(latch) }
          isWhole = false
        }
        latches.removeFirst()
      }
    }
  }

  fileprivate func endWaiting(for latch: Latch) {
    Self.lock.withLock { _ = awaited.lastIndex { $0 === latch }.map { awaited.remove(at: $0) } }
  }

  /// Follows the waits forwards, depth first. Each handler keeps what was found, so one search visits it once.
  private func waitsForCaller(in search: Int) -> Bool {
    var path: [(handler: Latch.Blocker, next: Int)] = []
    var next: Latch.Blocker? = self
    while true {
      if let handler = next.take() {
        if handler.finding == (search, true) { break }
        if handler.finding.search != search { path.append((handler, 0)) }
        handler.finding = (search, false)
      }
      guard let (handler, index) = path.last else { return false }
      guard index < handler.awaited.count else {
        path.removeLast()
        continue
      }
      path[path.count - 1].next += 1
      // A waiter whose latch has opened is held up no longer, though it may have yet to wake.
      if !handler.awaited[index].isOpen { next = handler.awaited[index].blocker }
    }
    for (handler, _) in path { handler.finding.waitsForCaller = true }
    return true
  }
}
