import Dispatch

extension DispatchTime {
  /// That far from now, or a century if that is less.
  static func after(_ duration: Duration) -> DispatchTime {
    .now() + min(duration, .seconds(100 * 365 * 86_400 as Int64)) / .seconds(1)
  }

  /// Unlike `asyncAfter`, a timer that is cancelled gives its memory back before it is due.
  func startTimer(_ action: @escaping @Sendable () -> Void) -> any DispatchSourceTimer {
    let timer = DispatchSource.makeTimerSource(queue: .global())
    timer.setEventHandler(handler: action)
    timer.schedule(deadline: self)
    timer.activate()
    return timer
  }
}
