/// Shorthands for the ways to subscribe that ``Events`` has. An owner may come before the key or, as in the keyed classes,
/// after it.
extension KeyedEmitter {
  /// Calls `handler` with each later value of the key, until the token is cancelled or released.
  ///
  /// `delivery` says where the handler runs; by default, on the sender's thread.
  @inlinable
  public func subscribe(
    key: Key, delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Value) -> Void
  ) -> ObserverToken {
    guard case .immediate = delivery else { return events(key: key).subscribe(delivery: delivery, handler) }
    return ObserverToken(subscribers.table.add(Entry(handler: handler), at: .exact(key)))
  }

  /// Calls `handler` with the owner and each later value of the key, until the owner dies or is unsubscribed.
  ///
  /// The owner is held weakly, so the handler should use its first argument and not capture it. `delivery` says where
  /// the handler runs; by default, on the sender's thread.
  @inlinable
  public func subscribe<Owner: AnyObject & Sendable>(
    _ owner: Owner, key: Key, delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Owner, Value) -> Void
  ) {
    guard case .immediate = delivery else {
      _ = events(key: key).subscribe(owner, delivery: delivery, handler)
      return
    }
    subscribers.table.add(Entry(owner: owner, handler: handler), at: .exact(key))
  }

  /// Calls `handler` on the main actor with each later value of the key, until the token is cancelled or released.
  ///
  /// The call is made at once if the sender is on the main actor and no call waits there for the same owner or from
  /// this emitter. Otherwise it is queued, in order.
  @inlinable
  public func subscribeOnMain(key: Key, _ handler: @escaping @MainActor (Value) -> Void) -> ObserverToken {
    events(key: key).subscribeOnMain(handler)
  }

  /// As ``subscribeOnMain(key:_:)``, until the owner, which is held weakly, dies or is unsubscribed.
  @inlinable
  public func subscribeOnMain<Owner: AnyObject & Sendable>(
    _ owner: Owner, key: Key, _ handler: @escaping @MainActor (Owner, Value) -> Void
  ) {
    events(key: key).subscribeOnMain(owner, handler)
  }

  /// Calls `handler` with the key's next value alone, however many threads are sending.
  ///
  /// Keep or detach the token: releasing it cancels the call. `delivery` says where the handler runs.
  @inlinable
  public func once(
    key: Key, delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Value) -> Void
  ) -> ObserverToken {
    events(key: key).once(delivery: delivery, handler)
  }

  /// A stream of the key's later values. Without a policy, it keeps all that its consumer has not taken.
  @inlinable
  public func values(
    key: Key, bufferingPolicy: AsyncStream<Value>.Continuation.BufferingPolicy? = nil
  ) -> ObserverStream<Value> {
    events(key: key).values(bufferingPolicy: bufferingPolicy)
  }

  /// One stream of the later values of several keys, in the order in which they were sent.
  ///
  /// A key that is named twice counts once. With no keys, the stream is empty. The buffer is shared by all the keys.
  @inlinable
  public func values(
    keys: some Sequence<Key>,
    bufferingPolicy: AsyncStream<(key: Key, value: Value)>.Continuation.BufferingPolicy? = nil
  ) -> ObserverStream<(key: Key, value: Value)> {
    events(keys: keys).values(bufferingPolicy: bufferingPolicy)
  }

  /// The same as ``subscribe(_:key:delivery:_:)``.
  @inlinable
  public func subscribe<Owner: AnyObject & Sendable>(
    key: Key, _ owner: Owner, delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Owner, Value) -> Void
  ) {
    subscribe(owner, key: key, delivery: delivery, handler)
  }

  /// The same as ``subscribeOnMain(_:key:_:)``.
  public func subscribeOnMain<Owner: AnyObject & Sendable>(
    key: Key, _ owner: Owner, _ handler: @escaping @MainActor (Owner, Value) -> Void
  ) {
    subscribeOnMain(owner, key: key, handler)
  }

  /// The same as ``unsubscribe(_:key:)``.
  public func unsubscribe(key: Key, _ owner: AnyObject) { unsubscribe(owner, key: key) }
}
