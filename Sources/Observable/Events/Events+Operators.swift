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
  public func merged(with other: Events<Value>) -> Events<Value> { Events(MergedSource(source, other.source)) }

  /// Those events that `areEqual` does not find equal to the last one that passed. Each subscription remembers its own.
  ///
  /// When senders race, nobody can know which of their values the subscriber had last, so the next one passes too.
  ///
  /// - Parameter areEqual: Gets the last value that passed, and then the new one.
  public func removeDuplicates(by areEqual: @escaping @Sendable (Value, Value) -> Bool) -> Events<Value> {
    lift { sink in
      let memory = Guarded(LastPassed<Value>())
      return Sink { value in
        while true {
          let seen = memory.withLock { $0 }
          if let last = seen.value, areEqual(last, value) { return }
          guard let handovers = memory.withLock({ $0.pass(value, after: seen) }) else { continue }
          sink.call(value)
          let forgotten = memory.withLock { $0.handovers == handovers ? nil : $0.value.take() }
          return extendLifetime((seen, forgotten))  // Their deinits run with the lock free.
        }
      }
    }
  }

  /// The same events, for a subscription that is not to hold any sender back, such as a display beside a logger.
  ///
  /// For it, `sendWithBackpressure` is a plain `send`, and its mailbox drops by its policy. That goes for all that the
  /// subscription hears, also from events that are merged with these.
  public func ignoringBackpressure() -> Events<Value> { adding(.ignoresBackpressure) }

  @usableFromInline
  func adding(_ traits: Origin.Traits) -> Events<Value> {
    @Sendable func origin() -> Origin {
      var origin = source.origin
      origin.traits.formUnion(traits)
      return origin
    }
    return Events(ClosureSource(origin(), isBare: false, connect: source.connect))
  }

  /// Calls `adapt` once for each subscription.
  @usableFromInline
  func lift<T>(_ adapt: @escaping @Sendable (Sink<T>) -> Sink<Value>) -> Events<T> {
    Events<T>(ClosureSource(source.origin, isBare: false) { sink, wiring in source.connect(adapt(sink), &wiring) })
  }
}

extension Events where Value: Equatable {
  /// Those events that differ from the one before, as ``removeDuplicates(by:)`` with `==`.
  public func removeDuplicates() -> Events<Value> { removeDuplicates { $0 == $1 } }
}

/// What `removeDuplicates` remembers.
private struct LastPassed<Value> {
  var value: Value?
  private var count: Int = 0
  private var thread: ObjectIdentifier?
  /// How often a value has come from another thread than the one before.
  private(set) var handovers: Int = 0

  /// Returns `nil` if another value has passed since that state.
  mutating func pass(_ new: Value, after seen: LastPassed) -> Int? {
    guard count == seen.count else { return nil }
    if exchange(&thread, with: Nesting.thread) != thread { handovers += 1 }
    (value, count) = (new, count + 1)
    return handovers
  }
}
