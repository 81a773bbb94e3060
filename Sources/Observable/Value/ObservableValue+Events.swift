// The store's lock guards the value, and every block that it stores is `Sendable`.
extension ObservableValue: @unchecked Sendable where Value: Sendable {
  /// The current value, and then each change, with every way to subscribe.
  ///
  /// An immediate handler has had the current value when `subscribe` returns. But if a change is being delivered just
  /// then, that first call is queued behind it. `once` gets the current value, not the next change. Subscriptions end when
  /// the box is released.
  @inlinable
  public var events: Events<Value> { store.events(options: .initial) { $0.new } }

  /// The box, for those who may read and follow it but not set it.
  @inlinable
  public var readOnly: ReadOnlyValue<Value> {
    ReadOnlyValue(store.leaf, stores: store, backend: store.subscribers.backend, ownEvents: events)
  }

  /// ``value``, read so that Observation sees it: in `withObservationTracking`, in `Observations`, or in a computed property
  /// of an `@Observable` class. Its `onChange` is called after the change, by the thread that delivers it.
  public var tracked: Value {
    ObservationBridge.track(store.node, backend: store.subscribers.backend)
    return value
  }

  /// A value that is always this box's, transformed.
  @inlinable
  public func map<T: Sendable>(_ transform: @escaping @Sendable (Value) -> T) -> ReadOnlyValue<T> {
    readOnly.map(transform)
  }

  /// The box's value, of which a write that `areEqual` finds equal is no change.
  public func removeDuplicates(by areEqual: @escaping @Sendable (Value, Value) -> Bool) -> ReadOnlyValue<Value> {
    readOnly.removeDuplicates(by: areEqual)
  }

  /// The box's value, of which an equal write is no change.
  public func removeDuplicates() -> ReadOnlyValue<Value> where Value: Equatable { readOnly.removeDuplicates() }

  /// A value that follows the one that `transform` last returned, as ``ReadOnlyValue/flatMap(_:)`` does.
  public func flatMap<T: Sendable>(_ transform: @escaping @Sendable (Value) -> ReadOnlyValue<T>) -> ReadOnlyValue<T> {
    readOnly.flatMap(transform)
  }

  /// A value that is always made of this box's and a derived one.
  @inlinable
  public func combined<Other: Sendable, T: Sendable>(
    with other: ReadOnlyValue<Other>, _ transform: @escaping @Sendable (Value, Other) -> T
  ) -> ReadOnlyValue<T> {
    readOnly.combined(with: other, transform)
  }

  /// A value that is always made of two boxes' values.
  @inlinable
  public func combined<Other: Sendable, T: Sendable>(
    with other: ObservableValue<Other>, _ transform: @escaping @Sendable (Value, Other) -> T
  ) -> ReadOnlyValue<T> {
    readOnly.combined(with: other, transform)
  }

  /// As ``subscribe(_:options:block:)``, on the main actor.
  ///
  /// The call is made at once if the change is delivered on the main actor, the handler has no earlier one to finish, and no
  /// call waits there for the same owner or from this box. Otherwise it is queued, in order.
  public func subscribeOnMain(
    _ owner: AnyObject, options: ObservationOptions = [],
    block: @escaping @MainActor (_ newValue: Value, _ oldValue: Value) -> Void
  ) {
    addOnMain(owner, options: options, block: block)
  }

  /// A new stream that starts with the current value, and ends when the box is released.
  ///
  /// It keeps every value that its consumer has not taken.
  public var values: ObserverStream<Value> { events.values() }

  /// As ``values``, with another buffer.
  public func values(bufferingPolicy: AsyncStream<Value>.Continuation.BufferingPolicy) -> ObserverStream<Value> {
    events.values(bufferingPolicy: bufferingPolicy)
  }
}

extension ReadOnlyValue {
  /// A value that is always made of this one and a box's.
  @inlinable
  public func combined<Other: Sendable, T: Sendable>(
    with other: ObservableValue<Other>, _ transform: @escaping @Sendable (Value, Other) -> T
  ) -> ReadOnlyValue<T> {
    combined(with: other.readOnly, transform)
  }
}
