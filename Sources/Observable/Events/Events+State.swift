/// Operators that remember something. Each subscription has its own state.
extension Events {
  /// As ``compactMap(_:)``, with a state for each subscription. Write your own operators with it:
  ///
  /// ```swift
  /// let readings = Emitter<Int>()
  /// let steps = readings.events.compactMap(state: Int?.none) { last, new in
  ///   defer { last = new }
  ///   return last.map { new - $0 }
  /// }
  /// let token = steps.subscribe { print($0) }
  /// for reading in [3, 10] { readings.send(reading) }
  /// // Prints "7"
  /// token.cancel()
  /// ```
  ///
  /// Values pass one at a time, and leave in that order. One that is sent while another is passing is queued behind it, so
  /// that `send` may return before it has been handled. `drain()` waits for it.
  @inlinable
  public func compactMap<State: Sendable, T: Sendable>(
    state: State, _ transform: @escaping @Sendable (inout State, Value) -> T?
  ) -> Events<T> {
    Events<T> { sink, subscription in
      let queue = OperatorQueue(state, for: subscription)
      @inline(__always) func pass(_ value: Value) {
        guard !subscription.isCancelled, let result = transform(&queue.state, value) else { return }
        if !subscription.isCancelled { sink.call(result) }
      }
      source.connect(Sink { value in queue.run(now: { pass(value) }, later: { { pass(value) } }) }, for: subscription)
    }
  }

  /// For each event, what `next` makes of the result before and that event. `initial` itself is not given.
  @inlinable
  public func scan<T: Sendable>(_ initial: T, _ next: @escaping @Sendable (T, Value) -> T) -> Events<T> {
    compactMap(state: initial) { result, value in
      result = next(result, value)
      return .some(result)
    }
  }

  /// The events after the first so many. On a box, `dropFirst()` leaves out the current value.
  @inlinable
  public func dropFirst(_ count: Int = 1) -> Events {
    stopIfNegative(count, in: "dropFirst")
    return compactMap(state: count) { left, value in
      defer { left = max(left - 1, 0) }
      return left == 0 ? .some(value) : .none
    }
  }

  /// The first so many events. It then leaves its source, as if that had finished.
  public func prefix(_ count: Int) -> Events {
    stopIfNegative(count, in: "prefix")
    return Events { sink, subscription in
      guard count > 0 else { return }
      let upstream = Subscription.Branch(of: subscription)
      let first: Events = compactMap(state: count) { left, value in
        defer { left = max(left - 1, 0) }
        if left == 1 { upstream.leave() }
        return left > 0 ? .some(value) : .none
      }
      first.source.connect(sink, for: subscription)
      upstream.didConnect()
    }
  }

  /// Those events that `areEqual` does not find equal to the last one that passed.
  ///
  /// - Parameter areEqual: Gets the last value that passed, and then the new one.
  @inlinable
  public func removeDuplicates(by areEqual: @escaping @Sendable (Value, Value) -> Bool) -> Events<Value> {
    compactMap(state: Value?.none) { last, value in
      if let last, areEqual(last, value) { return .none }
      last = .some(value)
      return .some(value)
    }
  }
}

extension Events where Value: Equatable {
  /// Those events that differ from the one before, as ``removeDuplicates(by:)`` with `==`.
  @inlinable
  public func removeDuplicates() -> Events<Value> { removeDuplicates { $0 == $1 } }
}
