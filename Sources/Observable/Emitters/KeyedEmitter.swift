/// An ``Emitter`` for each key, in one table. A value reaches the subscribers of its key alone.
///
/// ```swift
/// let prices = KeyedEmitter<String, Int>()
/// let token = prices.subscribe(key: "tea") { print("tea costs", $0) }
/// prices.send(3, key: "tea")
/// prices.send(4, key: "coffee")
/// // Prints "tea costs 3"
/// token.cancel()
/// ```
///
/// Any thread may call any member, from a handler too. A key is kept only while it has subscribers.
public final class KeyedEmitter<Key: Hashable & Sendable, Value: Sendable>: Sendable {
  @usableFromInline
  let table: ObserverTable<Value>

  /// Makes an emitter with no subscribers.
  public init(backend: Backend = .default) { table = ObserverTable(backend: backend) }

  /// Calls `handler` with each later value of the key, until the token is cancelled or released.
  ///
  /// `delivery` says where the handler runs; by default, on the sender's thread.
  @inlinable
  public func subscribe(
    key: Key, delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Value) -> Void
  ) -> ObserverToken {
    ObserverToken(table.add(Entry(courier: delivery.courier, handler: handler), at: .exact(key)))
  }

  /// Calls `handler` with the owner and each later value of the key, until the owner dies or is unsubscribed.
  ///
  /// The owner is held weakly, so the handler should use its first argument and not capture it. `delivery` says where
  /// the handler runs; by default, on the sender's thread.
  @inlinable
  public func subscribe<Owner: AnyObject & Sendable>(
    _ owner: Owner, key: Key, delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Owner, Value) -> Void
  ) {
    table.add(Entry(owner: owner, courier: delivery.courier, handler: handler), at: .exact(key))
  }

  /// Calls `handler` on the main actor with each later value of the key, until the token is cancelled or released.
  ///
  /// The call is made at once if the sender is on the main actor and nothing is waiting for this handler. Otherwise
  /// it is queued, in order.
  public func subscribeOnMain(key: Key, _ handler: @escaping @MainActor (Value) -> Void) -> ObserverToken {
    ObserverToken(table.add(Entry(onMain: handler), at: .exact(key)))
  }

  /// As ``subscribeOnMain(key:_:)``, until the owner, which is held weakly, dies or is unsubscribed.
  public func subscribeOnMain<Owner: AnyObject & Sendable>(
    _ owner: Owner, key: Key, _ handler: @escaping @MainActor (Owner, Value) -> Void
  ) {
    table.add(Entry(owner: owner, onMain: handler), at: .exact(key))
  }

  /// Ends the owner's subscriptions to one key, and drops their deliveries that wait on a queue.
  @inlinable
  public func unsubscribe(_ owner: AnyObject, key: Key) { table.remove(owner, at: .exact(key)) }

  /// Ends the owner's subscriptions to every key.
  ///
  /// - Complexity: O(*n*) in the owner's own subscriptions.
  public func unsubscribe(_ owner: AnyObject) { table.removeFromAllKeys(owner) }

  /// Calls `handler` with the key's next value alone, however many threads are sending.
  ///
  /// Keep or detach the token: releasing it cancels the call. `delivery` says where the handler runs.
  @inlinable
  public func once(
    key: Key, delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Value) -> Void
  ) -> ObserverToken {
    ObserverToken(table.add(Entry(courier: delivery.courier, kind: .once, handler: handler), at: .exact(key)))
  }

  /// Gives the value to everyone who is subscribed to the key now. Immediate handlers have run when this returns.
  ///
  /// - Complexity: O(*n*) in the key's subscribers. On Concurrency Kit, calling repeating, immediate handlers takes no
  ///   lock and allocates nothing.
  @inlinable
  public func send(_ value: Value, key: Key) {
    table.send(value, at: .exact(key))
    extendLifetime(self)  // A handler may release the last other reference.
  }

  /// A stream of the key's later values. By default it keeps the newest 1,024 that its consumer has not taken.
  public func values(
    key: Key, bufferingPolicy: AsyncStream<Value>.Continuation.BufferingPolicy = .bufferingNewest(1024)
  ) -> ObserverStream<Value> {
    ObserverStream(bufferingPolicy) { inlet in [table.add(Entry(handler: inlet.yield), at: .exact(key))] }
  }

  /// One stream of the later values of several keys, in the order in which they were sent.
  ///
  /// A key that is named twice counts once. With no keys, the stream is empty. The buffer is shared by all the keys.
  public func values(
    keys: some Sequence<Key>,
    bufferingPolicy: AsyncStream<(key: Key, value: Value)>.Continuation.BufferingPolicy = .bufferingNewest(1024)
  ) -> ObserverStream<(key: Key, value: Value)> {
    ObserverStream(bufferingPolicy) { inlet in
      Set(keys).map { key in table.add(Entry { inlet.yield((key, $0)) }, at: .exact(key)) }
    }
  }

  /// Ends the emitter, for every key. What was sent before still arrives; then handlers are released and streams end.
  /// Later sends and subscriptions do nothing.
  public func finish() { table.close() }

  /// How many subscriptions to the key are live, streams included.
  ///
  /// - Complexity: O(*n*) in the key's subscribers.
  public func observerCount(key: Key) -> Int { table.count(at: .exact(key)) }

  /// How many subscriptions are live, over all keys.
  ///
  /// - Complexity: O(*n*) in the subscriptions that have an owner.
  public var observerCount: Int { table.existing?.totalCount ?? 0 }

  /// How many keys have a live subscription.
  ///
  /// - Complexity: O(*n*) in the subscriptions that have an owner.
  public var keyCount: Int { table.keyCount }
}

/// The owner's methods with the key first, as the keyed classes have it.
extension KeyedEmitter {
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
