import Dispatch

extension Mailbox {
  /// The batch that the receiver is working through.
  @usableFromInline
  struct Outbox {
    /// A larger buffer is freed when it empties. A stream's default bound fits, for values of up to a word.
    @inlinable
    static var mostBytesKept: Int { 32 << 10 }

    @usableFromInline
    var values: ContiguousArray<Value?> = []
    @usableFromInline
    var head: Int = 0
    /// How many values have left the line, ever.
    @usableFromInline
    var position: Int
    /// The position of the value that a handler may still be working on.
    @usableFromInline
    var inHand: Int?

    @inlinable
    init(position: Int = 0, inHand: Int? = nil) { (self.position, self.inHand) = (position, inHand) }

    @inlinable @inline(__always)
    var count: Int { values.count &- head }

    @inlinable @inline(__always)
    mutating func removeFirst() -> Value? {
      guard head < values.count else { return nil }
      let value = values[head].take()
      (head, position) = (head &+ 1, position &+ 1)
      if head == values.count {
        values.removeAll(keepingCapacity: values.capacity <= max(Self.mostBytesKept / MemoryLayout<Value?>.stride, 4))
        head = 0
      }
      return value
    }
  }

  @usableFromInline
  enum Reading: Sendable {
    case value(Value)
    case end
    case timedOut
  }

  @inlinable @inline(__always)
  func removeOldestUnderLocks() -> Value? {
    if outbox.count == 0 {
      swap(&inbox, &outbox.values)
      room = min(room, bound - outbox.count)
    }
    return outbox.removeFirst()
  }

  /// The oldest value, if one waits. It also says that the one before has been handled.
  @inlinable @inline(__always)
  func take() -> Value? {
    outLock.lock()
    guard _fastPath(!hasSenders), let value = outbox.removeFirst() else {
      outLock.unlock()
      return takeUnderBothLocks()
    }
    outbox.inHand = outbox.position
    outLock.unlock()
    return value
  }

  @inlinable @inline(never)
  func takeUnderBothLocks() -> Value? {
    let (value, senders) = withBothLocks {
      let value = removeOldestUnderLocks()
      outbox.inHand = value == nil ? nil : outbox.position
      return (value, hasSenders && waitingCountUnderLocks <= bound ? takeSendersUnderLocks() : [])
    }
    for sender in senders { sender.resume() }
    return value
  }

  /// As ``take()``, but it looks again after a moment. A receiver that outruns its sender would otherwise go to sleep
  /// after every value, and the sender would pay for waking it each time.
  @inlinable @inline(__always)
  func takeOrLinger() -> Value? {
    if let value = take() { return value }
    linger()
    return take()
  }

  /// Says that the last value taken has been handled.
  @usableFromInline
  func endTurn() { outLock.withLock { outbox.inHand = nil } }

  var positionInHand: Int? { outLock.withLock { outbox.inHand } }

  /// For a handler's side. Returns false, and keeps nothing, if there are values or the mailbox has finished.
  @usableFromInline
  func sleep(_ sleeper: Sleeper) -> Bool {
    withBothLocks {
      guard waitingCountUnderLocks == 0, !isFinished else { return false }
      (self.sleeper, room) = (sleeper, 0)
      return true
    }
  }

  @usableFromInline
  var hasEnded: Bool { withBothLocks { isFinished && waitingCountUnderLocks == 0 } }

  /// For a stream: waits for a value. `onCancel` is to finish the mailbox.
  @usableFromInline
  func read(timeout: Duration?, isolation: isolated (any Actor)?, onCancel: @Sendable () -> Void) async -> Reading {
    let number = timeout == nil ? 0 : nextWaiterNumber()
    var timer: (any DispatchSourceTimer)?
    defer { timer?.cancel() }
    return await withTaskCancellationHandler(
      operation: {
        while true {
          if let value = take() { return .value(value) }
          if hasEnded { return .end }
          if let timeout, timeout <= .zero { return .timedOut }
          let reading: Reading? = await withCheckedContinuation(isolation: isolation) { continuation in
            guard addReader(Waiter(number: number, continuation: continuation)) else {
              return continuation.resume(returning: nil)
            }
            timer = timeout.map { startTimer(for: number, after: $0) }
          }
          // If it was resumed before it had suspended, only this shows ThreadSanitizer that the sender came first.
          inLock.withLock {}
          if let reading { return reading }
        }
      }, onCancel: onCancel, isolation: isolation)
  }

  private func addReader(_ reader: Waiter<Reading?>) -> Bool {
    withBothLocks {
      guard waitingCountUnderLocks == 0, !isFinished else { return false }
      readers.append(reader)
      room = 0
      return true
    }
  }

  /// Unlike `asyncAfter`, a timer that is cancelled gives its memory back before it is due.
  private func startTimer(for number: Int, after timeout: Duration) -> any DispatchSourceTimer {
    let timer = DispatchSource.makeTimerSource(queue: .global())
    timer.setEventHandler { @Sendable [self] in
      let reader = inLock.withLock { readers.firstIndex { $0.number == number }.map { readers.remove(at: $0) } }
      reader?.continuation.resume(returning: .timedOut)
    }
    let century = Duration.seconds(100 * 365 * 86_400 as Int64)
    timer.schedule(deadline: .now() + min(timeout, century) / .seconds(1))
    timer.activate()
    return timer
  }

  /// Returns a test of whether every value that waits now has been handled or dropped.
  func progressCheck() -> () -> Bool {
    let last = withBothLocks { outbox.position + waitingCountUnderLocks }
    return { [self] in outLock.withLock { outbox.position >= last && outbox.inHand ?? .max > last } }
  }
}

@usableFromInline @inline(never)
func linger() {
  let end = uptime() + 3000
  while uptime() < end {}
}
