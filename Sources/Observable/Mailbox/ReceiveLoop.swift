/// Says when a receiver that never runs out of values should let its actor, queue or thread do other work.
@usableFromInline
struct TimeSlice {
  @usableFromInline
  let end: UInt64
  @usableFromInline
  var callsUntilLook: Int = 3
  @usableFromInline
  var isOver: Bool

  /// One that is over already allows a single call.
  @inlinable
  init(isOver: Bool = false) { (end, self.isOver) = (isOver ? 0 : uptime() + 200_000, isOver) }

  /// Reading the clock costs as much as a quick call, so it is read after every third.
  @inlinable @inline(__always)
  mutating func countCall() {
    callsUntilLook &-= 1
    if callsUntilLook == 0 { (callsUntilLook, isOver) = (3, uptime() > end) }
  }
}

/// One stay of a mailbox's handler on an actor or a queue: the loop that empties a mailbox, but for the call itself.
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
  mutating func next(at slice: inout TimeSlice) -> Value? {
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
      mailbox.cancel()
    }
  }
}
