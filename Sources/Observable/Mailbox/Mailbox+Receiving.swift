extension Mailbox {
  /// The batch that the receiver is working through, and how far it has got. A call has the number of its value.
  @usableFromInline
  struct Outbox {
    @usableFromInline
    var values: ContiguousArray<Value?> = []
    @usableFromInline
    var head: Int = 0
    /// How many values have left the line, ever.
    @usableFromInline
    var position: Int = 0
    /// From this position on, each step may end a wait.
    @usableFromInline
    var alarm: Int = .max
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

  /// For a stream: the oldest value, if one waits.
  @inlinable @inline(__always)
  final func take() -> Value? {
    var step = Step(isForHandler: false, takes: true, call: 0)
    advance(&step)
    return step.value
  }

  @inlinable @inline(__always)
  final func advance(_ step: inout Step) {
    outLock.lock()
    guard _fastPath(outbox.count > 1 && outbox.position &+ 1 < outbox.alarm) else {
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
    var garbage: (AnyObject?, AnyObject?)
    inLock.lock()
    outLock.lock()
    if step.takes, outbox.count == 0, !inbox.isEmpty {
      swapUnderLocks()
      garbage.0 = batchDidChangeUnderLocks()
      if outbox.count >= 32 { outbox.isFlooded = true }
    }
    outbox.advance(&step)
    let lingers = step.takes && step.value == nil && outbox.isFlooded && !hasLingered && !isClosed
    if waitingCountUnderLocks == 0, !lingers {
      Self.empty(&inbox, keepingBytes: 128)
      Self.empty(&outbox.values, keepingBytes: 128)
      (outbox.head, garbage.1) = (0, batchDidChangeUnderLocks())
      if step.value == nil { (step.hasMore, outbox.isFlooded) = (false, false) }
      if step.value == nil, goesIdle { (isIdle, room) = (true, 0) }
    }
    unlockAndReport()
    extendLifetime(garbage)
    return !lingers
  }

  /// Makes the inbox the outbox, which is empty. A busy mailbox keeps enough for a stream's default bound.
  @inlinable @inline(__always)
  final func swapUnderLocks() {
    Self.empty(&outbox.values, keepingBytes: 32 << 10)
    swap(&inbox, &outbox.values)
    outbox.head = 0
    room = min(room, bound - outbox.count)
  }

  @inlinable @inline(__always)
  static func empty(_ buffer: inout ContiguousArray<Value?>, keepingBytes bytes: Int) {
    buffer.removeAll(keepingCapacity: buffer.capacity <= max(bytes / MemoryLayout<Value?>.stride, 2))
  }
}
