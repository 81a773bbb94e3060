import Foundation

/// The pauses between looks at something that announces nothing when it ends, such as a callback. They grow to a
/// millisecond, and do not follow the wall clock.
struct Backoff {
  private var microseconds: Int = 1

  private mutating func next() -> Int {
    microseconds = min(microseconds * 2, 1000)
    return microseconds
  }

  mutating func block() {
    #if os(Windows)
      Thread.sleep(forTimeInterval: Double(next()) / 1e6)
    #else
      usleep(useconds_t(next()))
    #endif
  }

  /// Unlike `Task.sleep`, it pauses in a cancelled task too.
  mutating func suspend() async {
    let end = DispatchTime.now() + .microseconds(next())
    await withCheckedContinuation { done in DispatchQueue.global().asyncAfter(deadline: end) { done.resume() } }
  }
}

/// Nanoseconds on a clock that never steps.
@usableFromInline
func uptime() -> UInt64 { DispatchTime.now().uptimeNanoseconds }
