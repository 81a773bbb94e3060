/// A subscription that keeps values in order, from any number of senders, for one receiver elsewhere. Its subclasses are
/// the kinds of receiver: a stream, a queue or the main actor, and an actor.
///
/// Senders append to the inbox, under one lock. The receiver takes from the outbox, under another, and swaps the two
/// when it is empty, so the sides meet once for a batch. Whoever needs both locks takes the senders' first. No value is
/// released under a lock.
///
/// No wake-up is lost, because a receiver goes idle only under the senders' lock, having found nothing, and leaves no
/// `room` there. The next sender then takes the slow path, which wakes it. `Tests/Spin/mailbox.pml` models this.
@usableFromInline
class Mailbox<Value: Sendable>: Subscription, @unchecked Sendable {
  @usableFromInline
  typealias Policy = AsyncStream<Value>.Continuation.BufferingPolicy

  /// A plain send drops a value rather than leave more than this.
  @usableFromInline
  let bound: Int
  /// A send with backpressure waits until its value is among the oldest so many.
  @usableFromInline
  let highWaterMark: Int
  @usableFromInline
  let keepsNewest: Bool
  /// Whether the receiver must be woken by the first value after it has found none.
  @usableFromInline
  let goesIdle: Bool
  /// Whether the client has named no policy. It is set before the mailbox is shared.
  @usableFromInline @exclusivity(unchecked)
  final var isMetered: Bool

  // The senders' lock guards these.
  @usableFromInline
  let inLock: Lock = Lock()
  @usableFromInline @exclusivity(unchecked)
  final var inbox: ContiguousArray<Value?> = []
  /// While the inbox is shorter than this, a sender has nothing to do but append.
  @usableFromInline @exclusivity(unchecked)
  final var room: Int = 0
  /// The same, for a sender with backpressure.
  @usableFromInline @exclusivity(unchecked)
  final var roomUnderPressure: Int = 0
  /// Values are numbered from 1, so this is also the number of the newest.
  @usableFromInline @exclusivity(unchecked)
  final var acceptedCount: Int = 0
  @usableFromInline @exclusivity(unchecked)
  final var dropped: Int = 0
  @usableFromInline @exclusivity(unchecked)
  final var isIdle: Bool
  @usableFromInline @exclusivity(unchecked)
  final var isRetired: Bool = false
  /// Changed under both locks.
  @usableFromInline @exclusivity(unchecked)
  final var isClosed: Bool = false

  // Changed under both locks, and seldom, so they keep the two sides on different cache lines.
  /// For senders with backpressure, by how many values must have left.
  @usableFromInline @exclusivity(unchecked)
  final var takenMilestones: Milestones = Milestones()
  /// For `drain()`, by how many must have been handled.
  @usableFromInline @exclusivity(unchecked)
  final var handledMilestones: Milestones = Milestones()
  /// For a ``MemoryMeter``, by the number of the value.
  @exclusivity(unchecked) private var charges: Fifo<(number: Int, charge: AnyObject)> = Fifo()

  // The receiver's lock guards the outbox.
  @usableFromInline
  let outLock: Lock = Lock()
  @usableFromInline @exclusivity(unchecked)
  final var outbox: Outbox = Outbox()

  /// A negative bound is 0, as it is for `AsyncStream`.
  @inlinable
  init(_ policy: Policy?, owner: AnyObject? = nil, goesIdle: Bool = false) {
    (bound, keepsNewest) =
      switch policy {
      case .bufferingNewest(let limit): (max(limit, 0), true)
      case .bufferingOldest(let limit): (max(limit, 0), false)
      default: (.max, false)
      }
    highWaterMark = policy == nil ? 1024 : bound
    (self.goesIdle, isIdle, isMetered) = (goesIdle, goesIdle, policy == nil)
    super.init(owner: owner)
  }

  /// Sends for the receiver, with no lock held. It is not called again until that has gone idle.
  @usableFromInline
  func wake() {}

  var place: String { "mailbox" }

  override var isImmediate: Bool { false }

  override var pendingCount: Int { withBothLocks { waitingCountUnderLocks } }

  override var droppedCount: Int { inLock.withLock { dropped } }

  override var progress: Int { outLock.withLock { outbox.handledCount } }

  override var summary: String { "\(place), \(pendingCount) waiting, \(droppedCount) dropped" }

  override var latchForHandler: Latch? {
    inLock.lock()
    defer { inLock.unlock() }
    return handledMilestones.latch(ifLastIsAt: acceptedCount)
      ?? outLock.withLock {
        guard outbox.handledCount < acceptedCount else { return nil }
        outbox.nextMilestone = min(outbox.nextMilestone, acceptedCount)
        return handledMilestones.latch(at: acceptedCount, blocker: self)
      }
  }

  // MARK: Sending

  /// Never waits for the receiver.
  @inlinable @inline(__always)
  final func put(_ value: Value) {
    inLock.lock()
    putAndUnlock(value)
  }

  @inlinable @inline(__always)
  final func putAndUnlock(_ value: Value) {
    let hasRoom = inbox.count < roomUnderPressure || (inbox.count < room && Backpressure.current == nil)
    guard _fastPath(hasRoom && !Metering.isOn) else { return putWithoutRoomAndUnlock(value) }
    appendUnderLock(value)
    inLock.unlock()
  }

  @inlinable @inline(never)
  final func putWithoutRoomAndUnlock(_ value: Value) {
    guard !isClosed else { return inLock.unlock() }
    outLock.lock()
    let wasIdle = exchange(&isIdle, with: false)
    var (displaced, hasDropped): (Value?, Bool) = (nil, false)
    // Even with a bound of 0, an idle handler is served.
    if wasIdle || waitingCountUnderLocks < highWaterMark || holdBackUnderLocks() || bound == .max {
      appendUnderLock(value)
      if isMetered, Metering.isOn { keepChargeUnderLocks() }
    } else {
      (dropped, hasDropped) = (dropped + 1, true)
      if keepsNewest, waitingCountUnderLocks > 0 {
        if outbox.count == 0 { swapUnderLocks() }
        displaced = outbox.removeFirst()
        appendUnderLock(value)
      }
    }
    unlockAndReport()
    if wasIdle { wake() }
    if hasDropped { reportDrop() }
    extendLifetime(displaced)
  }

  @inlinable @inline(__always)
  final func appendUnderLock(_ value: Value) {
    inbox.append(value)
    acceptedCount &+= 1
  }

  @usableFromInline
  final func keepChargeUnderLocks() {
    charges.append((acceptedCount, Metering.charge!))
    outbox.nextMilestone = min(outbox.nextMilestone, acceptedCount)
  }

  /// Makes the sender wait until the value that it is about to append is within the mark. Returns whether it will.
  @usableFromInline
  final func holdBackUnderLocks() -> Bool {
    guard let pressure = Backpressure.current, !traits.contains(.ignoresBackpressure) else { return false }
    let count = acceptedCount + 1 - highWaterMark
    outbox.nextMilestone = min(outbox.nextMilestone, count)
    pressure.add(takenMilestones.latch(at: count, blocker: self))
    return true
  }

  // MARK: Receiving

  @inlinable @inline(__always)
  final func advance(_ step: inout Step) {
    outLock.lock()
    guard _fastPath(outbox.count > 1 && outbox.position &+ 1 < outbox.nextMilestone) else {
      outLock.unlock()
      if !advanceUnderBothLocks(&step) { lingerAndAdvance(&step) }
      return
    }
    outbox.advance(&step)
    outLock.unlock()
  }

  /// A receiver that outruns a flood would go idle again and again, and the sender would pay for each wake-up. So it looks
  /// once more, after a moment. A mailbox earns that with a large batch, and loses it when it does not help.
  @inlinable @inline(never)
  final func lingerAndAdvance(_ step: inout Step) {
    let end = uptime() + 3000
    while uptime() < end {}
    advanceUnderBothLocks(&step, hasLingered: true)
  }

  /// Returns false if it has found nothing, but should linger.
  @inlinable @inline(never) @discardableResult
  final func advanceUnderBothLocks(_ step: inout Step, hasLingered: Bool = false) -> Bool {
    inLock.lock()
    outLock.lock()
    if step.takes, outbox.count == 0, !inbox.isEmpty {
      swapUnderLocks()
      if outbox.count >= 32 { outbox.isFlooded = true }
    }
    outbox.advance(&step)
    let lingers = step.takes && step.value == nil && outbox.isFlooded && !hasLingered && !isClosed
    if waitingCountUnderLocks == 0, !lingers {
      Self.empty(&inbox, keepingBytes: 128)
      Self.empty(&outbox.values, keepingBytes: 128)
      outbox.head = 0
      if step.value == nil { (step.hasMore, outbox.isFlooded, isIdle) = (false, false, goesIdle) }
    }
    unlockAndReport()
    return !lingers
  }

  /// Makes the inbox the outbox, which is empty. A busy mailbox keeps enough for the default high-water mark.
  @inlinable @inline(__always)
  final func swapUnderLocks() {
    Self.empty(&outbox.values, keepingBytes: 32 << 10)
    swap(&inbox, &outbox.values)
    outbox.head = 0
  }

  @inlinable @inline(__always)
  static func empty(_ buffer: inout ContiguousArray<Value?>, keepingBytes bytes: Int) {
    buffer.removeAll(keepingCapacity: buffer.capacity <= max(bytes / MemoryLayout<Value?>.stride, 2))
  }

  // MARK: Both sides

  override func close(droppingWaiting: Bool) {
    close(droppingWaiting: droppingWaiting, mayRetire: true)
    releaseDropHandlers()
  }

  /// Later values are ignored. Unless it drops or may retire, this runs no code of the client's.
  @usableFromInline
  func close(droppingWaiting: Bool, mayRetire: Bool) {
    var garbage: (ContiguousArray<Value?>, ContiguousArray<Value?>)?
    inLock.lock()
    outLock.lock()
    (isClosed, outbox.nextMilestone) = (true, 0)
    if droppingWaiting {
      dropped += waitingCountUnderLocks
      (outbox.position, outbox.head) = (acceptedCount, 0)
      garbage = (exchange(&inbox, with: []), exchange(&outbox.values, with: []))
    }
    unlockAndReport(mayRetire: mayRetire)
    Teardown.release(&garbage)
  }

  /// Frees both locks, and then opens the latches that are due, and retires if nothing is left to do.
  @inlinable @inline(__always)
  final func unlockAndReport(mayRetire: Bool = true) {
    let reached = outbox.position >= outbox.nextMilestone ? removeReachedMilestonesUnderLocks() : nil
    let retires = isClosed && mayRetire && !isRetired && waitingCountUnderLocks == 0 && !outbox.isCalling
    if retires { isRetired = true }
    (room, roomUnderPressure) = isClosed || isIdle ? (0, 0) : (bound - outbox.count, highWaterMark - outbox.count)
    outLock.unlock()
    inLock.unlock()
    if let reached {
      for latch in reached.latches { latch.open() }
      extendLifetime(reached.charges)
    }
    if retires { retire() }
  }

  @usableFromInline
  final func removeReachedMilestonesUnderLocks() -> (latches: [Latch], charges: [AnyObject]) {
    var spent: [AnyObject] = []
    while let first = charges.first, first.number <= outbox.position { spent.append(charges.popFirst()!.charge) }
    defer { outbox.nextMilestone = min(takenMilestones.next, handledMilestones.next, charges.first?.number ?? .max) }
    let taken = takenMilestones.remove(through: isClosed ? .max : outbox.position)
    return (taken + handledMilestones.remove(through: outbox.handledCount), spent)
  }

  @inlinable @inline(__always)
  final var waitingCountUnderLocks: Int { inbox.count + outbox.count }

  @inlinable @inline(__always)
  final func withBothLocks<Result>(_ body: () -> Result) -> Result { inLock.withLock { outLock.withLock(body) } }
}

extension Mailbox {
  /// The batch that the receiver is working through, and how far it has got. A call has the number of its value.
  @usableFromInline
  struct Outbox {
    @usableFromInline
    var values: ContiguousArray<Value?> = []
    @usableFromInline
    var head: Int = 0
    /// How many values have left the mailbox, ever.
    @usableFromInline
    var position: Int = 0
    /// From this position on, each step may open a latch.
    @usableFromInline
    var nextMilestone: Int = .max
    /// Whether senders seem to be flooding the mailbox.
    @usableFromInline
    var isFlooded: Bool = false
    /// The newest call if it is running, or 0.
    @usableFromInline
    var newestCall: Int = 0
    /// The others that are running, oldest first. Only a concurrent queue has any.
    @usableFromInline
    var olderCalls: [Int] = []

    @inlinable
    init() {}

    @inlinable @inline(__always)
    var count: Int { values.count &- head }

    @inlinable @inline(__always)
    var isCalling: Bool { newestCall != 0 || !olderCalls.isEmpty }

    /// How many values have been handled or dropped, with all before them.
    var handledCount: Int { isCalling ? (olderCalls.first ?? newestCall) - 1 : position }

    @inlinable @inline(__always)
    mutating func removeFirst() -> Value? {
      guard head < values.count else { return nil }
      (head, position) = (head &+ 1, position &+ 1)
      return values[head &- 1].take()
    }

    @inlinable @inline(__always)
    mutating func advance(_ step: inout Step) {
      if step.call == newestCall { newestCall = 0 } else if step.call != 0 { end(olderCall: step.call) }
      if step.takes { step.value = removeFirst() }
      step.call = step.value != nil && step.isForHandler ? position : 0
      guard step.call != 0 else { return }
      if newestCall != 0 { olderCalls.append(newestCall) }
      newestCall = step.call
    }

    @usableFromInline
    mutating func end(olderCall: Int) { olderCalls.removeAll { $0 == olderCall } }
  }

  /// One visit of the receiver: it ends a call, takes a value, or both.
  @usableFromInline
  struct Step {
    @usableFromInline let isForHandler: Bool
    @usableFromInline let takes: Bool
    /// The call that has ended, and afterwards the one that begins; 0 for none.
    @usableFromInline var call: Int
    @usableFromInline var value: Value?
    /// Afterwards: whether the receiver has to come back by itself.
    @usableFromInline var hasMore: Bool = true

    @inlinable @inline(__always)
    init(isForHandler: Bool, takes: Bool, call: Int) {
      (self.isForHandler, self.takes, self.call) = (isForHandler, takes, call)
    }
  }
}

/// The loop that hands a mailbox's values to its handler for one time slice, but for the call itself.
@usableFromInline
struct ReceiveLoop<Value: Sendable> {
  @usableFromInline
  let mailbox: Mailbox<Value>
  @usableFromInline
  var call: Int = 0
  /// The owner, during a call.
  @usableFromInline
  var owner: AnyObject?
  /// Afterwards: whether values still wait, so that the mailbox has not gone idle.
  @usableFromInline
  var hasMore: Bool = false

  @inlinable @inline(__always)
  init(_ mailbox: Mailbox<Value>) { self.mailbox = mailbox }

  /// Ends the call before, and gives the value for the next. The handler may be used until this is called again, which it
  /// must be until it returns `nil`.
  @inlinable @inline(__always)
  mutating func next(in slice: inout TimeSlice) -> Value? {
    while true {
      if call != 0 { slice.countCall() }
      var step = Mailbox<Value>.Step(isForHandler: true, takes: call == 0 || !slice.isOver, call: call)
      mailbox.advance(&step)
      (call, hasMore) = (step.call, step.hasMore)
      guard let value = step.value else { return nil }
      guard mailbox.hasOwner else { return value }
      owner = nil  // If everyone else has let go of it, it dies here.
      owner = mailbox.owner
      if owner != nil { return value }
      mailbox.inLock.withLock { mailbox.dropped += 1 }
      mailbox.cancel()
    }
  }
}
