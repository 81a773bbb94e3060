/// Operators run on the sender's thread, for each subscription, and before any buffer. For more, compose streams.
extension Events {
  /// The same events, each transformed.
  @inlinable
  public func map<T: Sendable>(_ transform: @escaping @Sendable (Value) -> T) -> Events<T> {
    lift { sink in Sink { sink.call(transform($0)) } }
  }

  /// Those events for which `isIncluded` returns true.
  @inlinable
  public func filter(_ isIncluded: @escaping @Sendable (Value) -> Bool) -> Events<Value> {
    lift { sink in Sink { if isIncluded($0) { sink.call($0) } } }
  }

  /// The results of `transform` that are not `nil`.
  @inlinable
  public func compactMap<T: Sendable>(_ transform: @escaping @Sendable (Value) -> T?) -> Events<T> {
    lift { sink in Sink { if let result = transform($0) { sink.call(result) } } }
  }

  /// These events and another's, as they are sent. A subscription ends when both sources have.
  public func merged(with other: Events<Value>) -> Events<Value> {
    let (first, second) = (source.origin, other.source.origin)
    let origin = Origin(sources: first.sources + second.sources, isSerial: first.isSerial || second.isSerial)
    return Events(
      ClosureSource(origin) { sink, wiring in
        source.connect(sink, &wiring)
        other.source.connect(sink, &wiring)
      })
  }

  /// Calls `adapt` once for each subscription.
  @usableFromInline
  func lift<T>(_ adapt: @escaping @Sendable (Sink<T>) -> Sink<Value>) -> Events<T> {
    Events<T>(ClosureSource(source.origin) { sink, wiring in source.connect(adapt(sink), &wiring) })
  }
}

extension Events where Value: Equatable {
  /// Those events that differ from the one before. Each subscription remembers its own last value.
  public func removeDuplicates() -> Events<Value> {
    lift { sink in
      let last = Guarded<Value?>(nil)
      return Sink { value in
        var previous: Value? = value
        last.withLock { swap(&$0, &previous) }
        if previous != .some(value) { sink.call(value) }
      }
    }
  }
}
