/// What happens when a change is made while another is being delivered.
///
/// Its writer normally returns at once. It waits in two cases: the backlog is full, or the deliverer has worked through
/// it for long enough and has asked for relief. The deliverer hands its job to a writer that waits, so that no thread
/// serves the others for long, and yet every change has been delivered once all writers have returned.
extension ChangeChain {
  @usableFromInline
  typealias Queued = (change: Change<Value>, recipient: (any Registration)?, generation: Int)

  /// It exists only while there is one. The chain's lock guards it. Times are in nanoseconds.
  @usableFromInline
  final class Backlog {
    fileprivate static var limit: Int { 1024 }

    private var newer: [Queued] = []
    private var olderReversed: [Queued] = []
    fileprivate var waiters: [Writer] = []
    fileprivate var wantsRelief: Bool = false
    fileprivate var roundCount: Int = 0
    fileprivate var lastRoundTime: UInt64 = 0
    /// How long it may grow while the present round is stuck, before callbacks that write have to wait again.
    fileprivate var allowance: Int = 0

    fileprivate var count: Int { newer.count + olderReversed.count }

    /// The limit on a wait. It is enough for a usual round, and rises as a stuck one lets the backlog grow.
    fileprivate var patience: UInt64 {
      min(lastRoundTime * 2, 1_000_000_000) + 25_000_000 * UInt64(max(count / Self.limit, 1))
    }

    fileprivate func append(_ queued: Queued) { newer.append(queued) }

    fileprivate func removeFirst() -> Queued {
      if olderReversed.isEmpty {
        swap(&newer, &olderReversed)
        olderReversed.reverse()
      }
      return olderReversed.removeLast()
    }
  }

  @usableFromInline
  func enqueueAndUnlock(_ queued: Queued, by writer: Writer) {
    let backlog = backlog ?? Backlog()
    // Callbacks that each write more than once would fill the memory long before they reached the limit. Writes from
    // elsewhere wait, so they do not come near the second.
    if queued.generation > Nesting.limit || (queued.generation > 8 && backlog.count > 1 << 20) {
      fatalError(
        "Observable: notification cycle: callbacks keep writing to ObservableValues, each write causing the next")
    }
    self.backlog = backlog
    backlog.append(queued)
    let isFull = backlog.count > Backlog.limit && (backlog.count > backlog.allowance || !writer.isInsideCallback)
    if isFull || backlog.wantsRelief, let deliverer, deliverer !== writer, writer.beginWaiting(for: deliverer) {
      wait(in: backlog, forRoom: isFull, as: writer)
      writer.endWaiting()
      if self.deliverer === writer { return deliverBacklogAndUnlock(by: writer) }
    }
    lock.unlock()
  }

  /// Only a writer outside any callback waits without a limit, and only for room.
  private func wait(in backlog: Backlog, forRoom: Bool, as writer: Writer) {
    let end = forRoom && !writer.isInsideCallback ? .max : uptime() + backlog.patience
    let firstRound = backlog.roundCount
    backlog.wantsRelief = false
    backlog.waiters.append(writer)
    var backoff = Backoff()
    while deliverer !== writer, backlog.count > (forRoom ? Backlog.limit / 2 : 0), uptime() < end {
      lock.unlock()
      backoff.block()
      lock.lock()
    }
    backlog.waiters.removeAll { $0 === writer }
    // The round may be waiting for this very callback, which must then be able to get on.
    if forRoom, backlog.roundCount == firstRound { backlog.allowance = backlog.count + 256 }
  }

  @usableFromInline
  func deliverBacklogAndUnlock(by writer: Writer) {
    let backlog = backlog!
    var now = uptime()
    // Each deliverer leaves a long backlog shorter than it found it, or handing over would let it grow.
    let (end, mostLeft) = (now + 2_000_000, max(backlog.count - 1, Backlog.limit))
    while backlog.count > 0 {
      unlockAndDeliverFirst(of: backlog, by: writer)
      let start = now
      now = uptime()
      lock.lock()
      (backlog.roundCount, backlog.lastRoundTime, backlog.allowance) = (backlog.roundCount + 1, now - start, 0)
      guard now > end, (1...mostLeft).contains(backlog.count) else { continue }
      backlog.wantsRelief = backlog.waiters.isEmpty
      if let heir = backlog.waiters.first {
        deliverer = heir
        return lock.unlock()
      }
    }
    (self.backlog, deliverer) = (nil, nil)
    lock.unlock()
  }

  /// The change goes with this call, so that the old value's deinit runs with the lock free.
  @inline(never)
  private func unlockAndDeliverFirst(of backlog: Backlog, by writer: Writer) {
    let queued = backlog.removeFirst()
    lock.unlock()
    deliver(queued.change, to: queued.recipient, generation: queued.generation, by: writer)
  }
}
