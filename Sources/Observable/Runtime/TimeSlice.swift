import Dispatch

/// Nanoseconds on a clock that never steps.
@usableFromInline
func uptime() -> UInt64 { DispatchTime.now().uptimeNanoseconds }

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
