import Dispatch

/// Nanoseconds on a clock that never steps.
@usableFromInline
func uptime() -> UInt64 { DispatchTime.now().uptimeNanoseconds }
