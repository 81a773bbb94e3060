/// A source's values, with every way to subscribe to them. Emitters, boxes, derived values and dictionaries hand these out.
///
/// ```swift
/// let temperatures = Emitter<Int>()
/// let frosts = temperatures.events.filter { $0 < 0 }.map { "frost at \($0)" }
/// let token = frosts.subscribe { print($0) }
/// for degrees in [4, -2] { temperatures.send(degrees) }
/// // Prints "frost at -2"
/// token.cancel()
/// ```
///
/// An emitter's events are the values that it sends after you subscribe. Those of a box, a derived value or a dictionary
/// start with what it holds now.
///
/// It cannot send, so it is also what a type shows to outsiders. It keeps its source alive; a subscription does not.
/// Any thread may use it, from a handler too.
///
/// An owner is held weakly and handed to the handler, which should not capture it. Its subscription ends when it dies or
/// is passed to the source's `unsubscribe`. You need not keep the token of such a subscription.
public struct Events<Value: Sendable>: Sendable {
  @usableFromInline
  let source: any EventSource<Value>

  @inlinable
  init(_ source: any EventSource<Value>) { self.source = source }

  /// `connect` is called once for each subscription.
  @inlinable
  init(connect: @escaping @Sendable (Sink<Value>, Subscription) -> Void) { source = ClosureSource(connect) }

  /// Calls `handler` with each value, until the token is cancelled or released.
  ///
  /// - Parameters:
  ///   - delivery: Where the handler runs; by default, on the sender's thread.
  ///   - handler: Kept alive, with all that it captures, until the subscription ends.
  @inlinable @inline(__always)
  public func subscribe(delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Value) -> Void)
    -> ObserverToken
  {
    if case .immediate = delivery, let handle = source.addAlone(Entry(handler: handler)) {
      return ObserverToken(handle)
    }
    guard let scheduler = delivery.scheduler(for: nil) else {
      let subscription = Subscription(owner: nil)
      return connect(subscription.makeSink(handler), for: subscription)
    }
    return subscribe(by: scheduler, owner: nil) { handler($1) }
  }

  /// Calls `handler` with the owner and each value, where `delivery` says.
  @inlinable @inline(__always) @discardableResult
  public func subscribe<Owner: AnyObject & Sendable>(
    _ owner: Owner, delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Owner, Value) -> Void
  ) -> ObserverToken {
    defer { extendLifetime(owner) }
    if case .immediate = delivery, let handle = source.addAlone(Entry(owner: owner, handler: handler)) {
      return ObserverToken(handle, isDetached: true)
    }
    let call: (AnyObject?, Value) -> Void = { handler($0 as! Owner, $1) }
    guard let scheduler = delivery.scheduler(for: owner) else {
      let subscription = Subscription(owner: owner)
      return connect(subscription.makeSink(subscription.makeImmediateCall(call)), for: subscription)
    }
    return subscribe(by: scheduler, owner: owner, handler: call)
  }

  /// Calls `handler` on the main actor with each value, until the token is cancelled or released.
  ///
  /// If the sender is on the main actor, the call is made at once, unless a call for the same owner or from the same
  /// source is still queued. Every other call is queued, in order and without a bound.
  @inlinable
  public func subscribeOnMain(_ handler: @escaping @MainActor (Value) -> Void) -> ObserverToken {
    subscribe(by: MainActorScheduler(hasShortcut: true), owner: nil, handler: assumingMainActor { handler($1) })
  }

  /// As ``subscribeOnMain(_:)``, with an owner.
  @inlinable @discardableResult
  public func subscribeOnMain<Owner: AnyObject & Sendable>(
    _ owner: Owner, _ handler: @escaping @MainActor (Owner, Value) -> Void
  ) -> ObserverToken {
    subscribe(
      by: MainActorScheduler(owner: owner, hasShortcut: true), owner: owner,
      handler: assumingMainActor { handler(unsafeDowncast($0!, to: Owner.self), $1) })
  }

  /// Calls `handler` with the first value alone, however many threads are sending.
  ///
  /// For an emitter, that is the next value that it sends. For a box, a derived value or a dictionary, it is what that
  /// holds now, and not its next change.
  ///
  /// Keep or detach the token: releasing it cancels the call. `delivery` says where the handler runs.
  @inlinable
  public func once(delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Value) -> Void) -> ObserverToken {
    firstOnly.subscribe(delivery: delivery, handler)
  }

  @usableFromInline
  var firstOnly: Events {
    Events { sink, subscription in source.connect(subscription.first(into: sink), for: subscription) }
  }

  /// Each value has a call of its own there. The handler is given the owner, if there is one.
  @inlinable @inline(__always)
  func subscribe(by scheduler: any Scheduler, owner: AnyObject?, handler: @escaping (AnyObject?, Value) -> Void)
    -> ObserverToken
  {
    let mailbox = ScheduledMailbox(.unbounded, batches: false, scheduler: scheduler, owner: owner, handler: handler)
    return connect(mailbox.makeUnbatchedSink(), for: mailbox)
  }

  @usableFromInline
  func connect(_ sink: Sink<Value>, for subscription: Subscription) -> ObserverToken {
    withExtendedLifetime(subscription.owner) { source.connect(sink, for: subscription) }
    subscription.didConnect()
    return ObserverToken(subscription)
  }
}
