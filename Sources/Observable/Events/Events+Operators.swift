/// Operators run on the sender's thread, for each subscription, and before any buffer. For more, compose streams.
extension Events {
  /// The same events, each transformed.
  @inlinable
  public func map<T: Sendable>(_ transform: @escaping @Sendable (Value) -> T) -> Events<T> {
    compactMap { .some(transform($0)) }
  }

  /// Those events for which `isIncluded` returns true.
  @inlinable
  public func filter(_ isIncluded: @escaping @Sendable (Value) -> Bool) -> Events<Value> {
    compactMap { isIncluded($0) ? .some($0) : .none }
  }

  /// The results of `transform` that are not `nil`.
  @inlinable
  public func compactMap<T: Sendable>(_ transform: @escaping @Sendable (Value) -> T?) -> Events<T> {
    Events<T> { sink, subscription in
      // The transform may be slow, or may itself cancel.
      let step = Sink<Value> { if let result = transform($0), !subscription.isCancelled { sink.call(result) } }
      source.connect(step, for: subscription)
    }
  }

  /// These events and another's, as they are sent. A subscription ends when both sources have.
  public func merged(with other: Events<Value>) -> Events<Value> { Events(MergedSource(source, other.source)) }

  /// Those events that `areEqual` does not find equal to the last one that passed. Each subscription remembers its own.
  ///
  /// Values pass one at a time. One that is sent while another is passing is queued behind it, so that `send` may return
  /// before it has been handled. `drain()` waits for it.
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

  /// As ``compactMap(_:)``, with a state for each subscription. Values pass one at a time, and leave in that order.
  @inlinable
  func compactMap<State: Sendable, T: Sendable>(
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

  /// The same events, for a subscription that is not to hold any sender back, such as a display beside a logger.
  ///
  /// For it, `sendWithBackpressure` is a plain `send`, and its mailbox drops by its policy. That goes for all that the
  /// subscription hears, also from events that are merged with these.
  public func ignoringBackpressure() -> Events<Value> {
    Events { sink, subscription in
      subscription.add(.ignoresBackpressure)
      source.connect(sink, for: subscription)
    }
  }
}

extension Events where Value: Equatable {
  /// Those events that differ from the one before, as ``removeDuplicates(by:)`` with `==`.
  @inlinable
  public func removeDuplicates() -> Events<Value> { removeDuplicates { $0 == $1 } }
}

/// The state of one subscription's operator, and the queue through which its values pass.
@usableFromInline
final class OperatorQueue<State>: SerialQueue, @unchecked Sendable {
  /// Only jobs touch it.
  @usableFromInline @exclusivity(unchecked)
  var state: State

  @usableFromInline
  init(_ state: State, for subscription: Subscription) {
    self.state = state
    super.init()
    subscription.add(operatorStage: stage)
  }

  /// Calls `now`, or else queues what `later` makes.
  @inlinable @inline(__always)
  func run(now: () -> Void, later: () -> () -> Void) {
    let writer = Writer.current
    lock.lock()
    // A nested send is queued and so takes no stack. It must count towards a cycle as a write does, or one would never end.
    runAndUnlock(runner == writer ? .write : .relay, by: writer, now: now) { Backpressure.carried(to: later()) }
  }
}
