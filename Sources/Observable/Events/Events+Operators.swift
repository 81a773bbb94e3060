/// Operators run on the sender's thread, for each subscription, and before any buffer.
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

  /// The same events, and `handler` is called each time that the subscription's mailbox drops a value because it is full.
  ///
  /// - Parameter handler: Runs on the sender's thread, under no lock.
  public func onDrop(_ handler: @escaping @Sendable () -> Void) -> Events {
    Events { sink, subscription in
      subscription.add(dropHandler: handler)
      source.connect(sink, for: subscription)
    }
  }
}
