/// Sends typed values to closures. This is the fastest family, and the compiler checks its use across threads.
///
/// ```swift
/// let prices = Emitter<Int>()
/// let token = prices.subscribe { print("price", $0) }
/// prices.send(42)
/// // Prints "price 42"
/// token.cancel()
/// ```
///
/// Any thread may call any member, from a handler too. Handlers are called in the order in which they were added.
/// Two threads that send at once may be in the same handler at once.
public final class Emitter<Value: Sendable>: Sendable {
  @usableFromInline
  let table: ObserverTable<Value>

  /// Makes an emitter with no subscribers.
  public init(backend: Backend = .default) { table = ObserverTable(backend: backend) }

  /// Calls `handler` with each later value, until the token is cancelled or released.
  ///
  /// - Parameters:
  ///   - delivery: Where the handler runs; by default, on the sender's thread.
  ///   - handler: Kept alive, with all that it captures, until the subscription ends.
  @inlinable
  public func subscribe(delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Value) -> Void)
    -> ObserverToken
  {
    ObserverToken(table.add(Entry(courier: delivery.courier, handler: handler)))
  }

  /// Calls `handler` with the owner and each later value, until the owner dies or is unsubscribed.
  ///
  /// - Parameters:
  ///   - owner: Held weakly. It may have any number of subscriptions.
  ///   - delivery: Where the handler runs; by default, on the sender's thread.
  ///   - handler: Should use its first argument, since capturing the owner would keep it alive.
  @inlinable
  public func subscribe<Owner: AnyObject & Sendable>(
    _ owner: Owner, delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Owner, Value) -> Void
  ) {
    table.add(Entry(owner: owner, courier: delivery.courier, handler: handler))
  }

  /// Calls `handler` on the main actor with each later value, until the token is cancelled or released.
  ///
  /// The call is made at once if the sender is on the main actor and nothing is waiting for this handler. Otherwise
  /// it is queued, in order.
  public func subscribeOnMain(_ handler: @escaping @MainActor (Value) -> Void) -> ObserverToken {
    ObserverToken(table.add(Entry(onMain: handler)))
  }

  /// As ``subscribeOnMain(_:)``, until the owner, which is held weakly, dies or is unsubscribed.
  public func subscribeOnMain<Owner: AnyObject & Sendable>(
    _ owner: Owner, _ handler: @escaping @MainActor (Owner, Value) -> Void
  ) {
    table.add(Entry(owner: owner, onMain: handler))
  }

  /// Ends all of the owner's subscriptions, and drops their deliveries that wait on a queue.
  public func unsubscribe(_ owner: AnyObject) { table.remove(owner) }

  /// Calls `handler` with the next value alone, however many threads are sending.
  ///
  /// Keep or detach the token: releasing it cancels the call. `delivery` says where the handler runs.
  @inlinable
  public func once(delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Value) -> Void) -> ObserverToken {
    ObserverToken(table.add(Entry(courier: delivery.courier, kind: .once, handler: handler)))
  }

  /// Gives the value to everyone who is subscribed now. Immediate handlers have run when this returns.
  ///
  /// - Complexity: O(*n*) in the subscribers. On Concurrency Kit, calling repeating, immediate handlers takes no lock
  ///   and allocates nothing.
  @inlinable
  public func send(_ value: Value) {
    table.send(value)
    extendLifetime(self)  // A handler may release the last other reference.
  }

  /// A stream of every later value. By default it keeps the newest 1,024 that its consumer has not taken.
  public func values(
    bufferingPolicy: AsyncStream<Value>.Continuation.BufferingPolicy = .bufferingNewest(1024)
  ) -> ObserverStream<Value> {
    ObserverStream(bufferingPolicy) { inlet in [table.add(Entry(handler: inlet.yield))] }
  }

  /// Ends the emitter. What was sent before still arrives; then handlers are released and streams end. Later sends
  /// and subscriptions do nothing.
  public func finish() { table.close() }

  /// How many subscriptions are live, streams included.
  ///
  /// - Complexity: O(*n*) in the subscribers.
  public var observerCount: Int { table.count() }
}
