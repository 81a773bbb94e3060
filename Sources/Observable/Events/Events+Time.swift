/// Operators that hold a value back. None loses the last one, and `drain()` waits until what they hold has been handled or
/// replaced. What they replace does not count as dropped. An immediate handler behind one may be called from a task.
extension Events {
  /// Those events after which no other is sent for that long. When the source ends, the last one is passed on at once.
  public func debounce<C: Clock>(for duration: C.Duration, clock: C = ContinuousClock()) -> Events {
    stopIfNegative(duration, in: "debounce")
    return delayed(by: duration, clock: clock, isThrottle: false)
  }

  /// One event at most for each period. An event passes at once and starts a period. At its end, the latest that came in it
  /// passes and starts the next. When the source ends, that one is passed on at once.
  public func throttle<C: Clock>(for duration: C.Duration, clock: C = ContinuousClock()) -> Events {
    stopIfNegative(duration, in: "throttle")
    return delayed(by: duration, clock: clock, isThrottle: true)
  }

  private func delayed<C: Clock>(by duration: C.Duration, clock: C, isThrottle: Bool) -> Events {
    Events { sink, subscription in
      Delay(duration, clock, isThrottle: isThrottle, sink, for: subscription).connect(to: source) { ($0, clock.now) }
    }
  }

  /// The results of an `async` transform, of which only the latest matters, such as a search.
  ///
  /// Each event has a task, which a newer event or a cancel of the subscription cancels. The result of a cancelled task never
  /// arrives. When the source ends, the subscription waits for the last result.
  public func mapLatest<T: Sendable>(_ transform: @escaping @Sendable (Value) async -> T) -> Events<T> {
    Events<T> { sink, subscription in LatestRun(transform, sink, for: subscription).connect(to: source) { $0 } }
  }
}

/// It goes by when each value was sent, so a timer that is late changes only when a value arrives, and never which.
private final class Delay<Value: Sendable, C: Clock>: Holder<(Value, C.Instant), Value>, @unchecked Sendable {
  private let duration: C.Duration
  private let clock: C
  private let isThrottle: Bool
  private var held: Value?
  /// When the held value is due, or the period ends.
  private var deadline: C.Instant?

  init(_ duration: C.Duration, _ clock: C, isThrottle: Bool, _ sink: Sink<Value>, for subscription: Subscription) {
    (self.duration, self.clock, self.isThrottle) = (duration, clock, isThrottle)
    super.init(sink, for: subscription)
  }

  override func receive(_ input: (Value, C.Instant)) {
    let (value, now) = input
    guard duration > .zero else { return pass(value) }
    advance(to: now)
    let passesAtOnce = isThrottle && deadline == nil
    if passesAtOnce || !isThrottle { deadline = now.advanced(by: duration) }
    guard !passesAtOnce else { return pass(value) }
    held = value
    hold(until: Latch())
    startTimerIfNeeded()
  }

  private func advance(to now: C.Instant) {
    guard let due = deadline, due <= now else { return }
    let next = due.advanced(by: duration)
    deadline = isThrottle && held != nil && next > now ? next : nil
    passHeld()
  }

  private func passHeld() {
    if let value = held.take() { pass(value) }
    hold(until: nil)
  }

  /// A timer that is running is for an earlier deadline, and starts the next. So a burst of values costs few tasks.
  private func startTimerIfNeeded() {
    guard held != nil, !hasTask, let deadline else { return }
    start { [self] in
      try? await clock.sleep(until: deadline, tolerance: nil)
      return { [self, now = max(clock.now, deadline)] in
        advance(to: now)
        startTimerIfNeeded()
      }
    }
  }

  override func sourceDidEnd() {
    passHeld()
    close()
  }

  override func discard() { held = nil }
}

private final class LatestRun<Value: Sendable, Result: Sendable>: Holder<Value, Result>, @unchecked Sendable {
  private let transform: @Sendable (Value) async -> Result

  init(_ transform: @escaping @Sendable (Value) async -> Result, _ sink: Sink<Result>, for subscription: Subscription) {
    self.transform = transform
    super.init(sink, for: subscription)
  }

  override func receive(_ value: Value) {
    // The transform counts as a handler, so that a wait inside it does not wait for its own result.
    let (run, task, result) = (Latch.Blocker(), HandlerTask(), Guarded(Result?.none))
    task.handler = Borrowed(run)
    hold(until: Latch(blocker: run))
    start { [self] in
      if !Task.isCancelled {
        await task.run { [transform] in
          let new = await transform(value)
          if !Task.isCancelled { result.withLock { $0 = new } }
        }
      }
      extendLifetime(run)
      return { [self] in
        if let result = result.withLock({ $0.take() }) { pass(result) }
        if hasSourceEnded { close() } else { hold(until: nil) }
      }
    }
  }

  override func sourceDidEnd() { if !hasTask { close() } }
}
