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
  let subscribers: SubscriberList<Bool, Value, Never>

  /// Makes an emitter with no subscribers.
  public init(backend: Backend = .default) { subscribers = SubscriberList(backend: backend) }

  /// Its values, with every way to subscribe. The emitter's own `subscribe`, `once` and `values` are shorthands for those.
  @inlinable
  public var events: Events<Value> { Events(self) }

  /// Calls `handler` with each later value, until the token is cancelled or released.
  ///
  /// - Parameters:
  ///   - delivery: Where the handler runs; by default, on the sender's thread.
  ///   - handler: Kept alive, with all that it captures, until the subscription ends.
  @inlinable
  public func subscribe(delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Value) -> Void)
    -> ObserverToken
  {
    // The shorthands add an immediate handler themselves, which spares it the existential in `Events`.
    guard case .immediate = delivery else { return events.subscribe(delivery: delivery, handler) }
    return ObserverToken(subscribers.table.add(Entry(handler: handler)))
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
    guard case .immediate = delivery else {
      _ = events.subscribe(owner, delivery: delivery, handler)
      return
    }
    subscribers.table.add(Entry(owner: owner, handler: handler))
  }

  /// Calls `handler` on the main actor with each later value, until the token is cancelled or released.
  ///
  /// The call is made at once if the sender is on the main actor and no call waits there for the same owner or from
  /// this emitter. Otherwise it is queued, in order.
  @inlinable
  public func subscribeOnMain(_ handler: @escaping @MainActor (Value) -> Void) -> ObserverToken {
    events.subscribeOnMain(handler)
  }

  /// As ``subscribeOnMain(_:)``, until the owner, which is held weakly, dies or is unsubscribed.
  @inlinable
  public func subscribeOnMain<Owner: AnyObject & Sendable>(
    _ owner: Owner, _ handler: @escaping @MainActor (Owner, Value) -> Void
  ) {
    events.subscribeOnMain(owner, handler)
  }

  /// Ends all of the owner's subscriptions, and drops their deliveries that wait. Given one of this emitter's tokens, it
  /// cancels that.
  public func unsubscribe(_ owner: AnyObject) { subscribers.unsubscribe(owner) }

  /// Calls `handler` with the next value alone, however many threads are sending.
  ///
  /// Keep or detach the token: releasing it cancels the call. `delivery` says where the handler runs.
  @inlinable
  public func once(delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Value) -> Void) -> ObserverToken {
    events.once(delivery: delivery, handler)
  }

  /// Gives the value to everyone who is subscribed now. Immediate handlers have run when this returns.
  ///
  /// - Complexity: O(*n*) in the subscribers. On Concurrency Kit, calling repeating, immediate handlers takes no lock
  ///   and allocates nothing.
  @inlinable @inline(__always)
  public func send(_ value: Value) {
    subscribers.table.send(value)
    extendLifetime(self)  // A handler may release the last other reference.
  }

  /// Sends as ``send(_:)`` does, but drops nothing, and returns when the value is within each mailbox's bound.
  /// For a mailbox without a policy, that is 1,024.
  ///
  /// Senders go on in the order in which they came. It also returns when the task is cancelled, and does not wait for a
  /// mailbox that has ended or whose handler is waiting for the caller. The value has been sent either way, so a
  /// cancelled task's sends ignore the bound.
  @inlinable
  public nonisolated(nonsending) func sendWithBackpressure(_ value: Value) async {
    let pressure = Backpressure()
    pressure.apply { send(value) }
    await pressure.wait()
  }

  /// A stream of every later value. Without a policy, it keeps all that its consumer has not taken.
  @inlinable
  public func values(
    bufferingPolicy: AsyncStream<Value>.Continuation.BufferingPolicy? = nil
  ) -> ObserverStream<Value> {
    events.values(bufferingPolicy: bufferingPolicy)
  }

  /// Ends the emitter. What was sent before still arrives; then handlers are released and streams end. Later sends
  /// and subscriptions do nothing.
  public func finish() { subscribers.finish() }

  /// Finishes, and returns when the handlers have had everything that was sent, even if the task is cancelled.
  ///
  /// It does not wait for streams to be read, nor for a handler that is itself waiting for the caller.
  public func finishAndWait() async {
    finish()
    _ = await subscribers.drain(isCancellable: false)
  }

  /// As ``finishAndWait()``, but it waits no longer than this. The handlers go on all the same.
  ///
  /// - Returns: `false` if a handler was still busy, or was left out since it is itself waiting for the caller.
  @discardableResult
  public func finishAndWait(timeout: Duration) async -> Bool {
    finish()
    return await subscribers.drain(isCancellable: false, timeout: timeout)
  }

  /// Returns when the handlers have had everything that was sent before the call. The emitter stays open, and what is sent
  /// later is not waited for, unless it overtakes a send that was under way. Nor are streams waited for.
  ///
  /// - Returns: `false` if the task is cancelled, or if a handler was left out since it is itself waiting for the caller.
  @discardableResult
  public nonisolated(nonsending) func drain() async -> Bool { await subscribers.drain(isCancellable: true) }

  package var pendingWork: PendingWork { PendingWork(latches: subscribers.latches()) }

  /// `true` with the first subscription and `false` after the last, so that a feed runs only while it is wanted.
  ///
  /// A subscriber starts with `true` if the emitter is observed already. Calls alternate and come one at a time, and the last
  /// says how things stand. A pair that would undo each other may be left out. They run on whichever thread made the change,
  /// or on a background one. An owner that has died counts until the emitter notices, at the next send or count at the latest.
  public var demand: Events<Bool> {
    Events { [self] sink, subscription in
      subscribers.connectToDemand(Sink { sink.call($0.isObserved) }, for: subscription, unkeyed: true)
    }
  }

  /// How many subscriptions are live, streams included.
  ///
  /// - Complexity: O(*n*) in the subscribers.
  public var observerCount: Int { subscribers.table.count() }
}

extension Emitter where Value == Void {
  /// Tells everyone who is subscribed now.
  @inlinable
  public func send() { send(()) }
}

extension Emitter: CustomDebugStringConvertible {
  /// Who is subscribed: each one's owner's type, delivery and backlog.
  public var debugDescription: String { subscribers.describe(self) }
}

extension Emitter: EventSource {
  @inlinable
  func addAlone(_ entry: Entry<Value>) -> Handle? { subscribers.table.add(entry) }

  @usableFromInline
  func connect(_ sink: Sink<Value>, for subscription: Subscription) { subscribers.connect(sink, for: subscription) }
}
