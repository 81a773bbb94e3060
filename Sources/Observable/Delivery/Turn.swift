/// Says when a receiver that never runs out of values should let its actor or queue do other work.
@usableFromInline
struct Pace {
  @usableFromInline
  var calls: Int = 0
  @usableFromInline
  var end: UInt64 = 0

  @inlinable
  init() {}

  /// Ask before each call. Reading the clock costs as much as a quick one, so it is read less often as they add up.
  @inlinable @inline(__always)
  mutating func isOver() -> Bool {
    defer { calls &+= 1 }
    guard calls & (calls &- 1) == 0 || calls & 31 == 0 else { return false }
    if calls == 0 { end = uptime() + 200_000 }
    return calls > 0 && uptime() > end
  }
}

/// One stay of a mailbox's handler on an actor or a queue.
///
/// The handler may be used from the first ``next(if:)`` that gives a value, until the one that gives none.
@usableFromInline
struct Turn<Value: Sendable> {
  @usableFromInline
  let subscription: MailboxSubscription<Value>
  @usableFromInline
  var pace: Pace = Pace()

  @inlinable
  init(_ subscription: MailboxSubscription<Value>) { self.subscription = subscription }

  /// Call it until it returns `nil`, which it does early if `goesOn` is false.
  @inlinable @inline(__always)
  mutating func next(if goesOn: Bool = true) -> Value? {
    let isFirst = pace.calls == 0
    if isFirst, !subscription.enter() { return nil }
    if !pace.isOver(), isFirst || goesOn, let value = subscription.mailbox.takeOrLinger() { return value }
    subscription.mailbox.endTurn()
    subscription.leave()
    return nil
  }
}
