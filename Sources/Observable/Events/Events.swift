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

  /// Calls `handler` with each value, until the token is cancelled or released.
  ///
  /// - Parameters:
  ///   - delivery: Where the handler runs; by default, on the sender's thread.
  ///   - handler: Kept alive, with all that it captures, until the subscription ends.
  @inlinable @inline(__always)
  public func subscribe(delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Value) -> Void)
    -> ObserverToken
  {
    if case .immediate = delivery, source.isDirect { return ObserverToken(source.add(Entry(handler: handler))) }
    if case .immediate = delivery, source.isBare { return connectAlone(Sink(handler)) }
    return subscribe(by: scheduler(for: delivery), owner: nil) { handler($1) }
  }

  /// Calls `handler` with the owner and each value, where `delivery` says.
  @inlinable @inline(__always) @discardableResult
  public func subscribe<Owner: AnyObject & Sendable>(
    _ owner: Owner, delivery: Delivery = .immediate, _ handler: @escaping @Sendable (Owner, Value) -> Void
  ) -> ObserverToken {
    if case .immediate = delivery, source.isDirect {
      return ObserverToken(source.add(Entry(owner: owner, handler: handler)), isDetached: true)
    }
    return subscribe(by: scheduler(for: delivery, owner: owner), owner: owner) { handler($0 as! Owner, $1) }
  }

  /// Calls `handler` on the main actor with each value, until the token is cancelled or released.
  ///
  /// If the sender is on the main actor, the call is made at once, unless a call for the same owner or from the same
  /// source is still queued. Every other call is queued, in order and without a bound.
  @inlinable
  public func subscribeOnMain(_ handler: @escaping @MainActor (Value) -> Void) -> ObserverToken {
    subscribe(by: source.origin.eagerMainScheduler(for: nil), owner: nil, handler: assumingMainActor { handler($1) })
  }

  /// As ``subscribeOnMain(_:)``, with an owner.
  @inlinable @discardableResult
  public func subscribeOnMain<Owner: AnyObject & Sendable>(
    _ owner: Owner, _ handler: @escaping @MainActor (Owner, Value) -> Void
  ) -> ObserverToken {
    subscribe(
      by: source.origin.eagerMainScheduler(for: owner), owner: owner,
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
    adding(.once).subscribe(delivery: delivery, handler)
  }

  @usableFromInline
  func scheduler(for delivery: Delivery, owner: AnyObject? = nil) -> (any Scheduler)? {
    delivery.scheduler(parties: source.origin.parties(with: owner))
  }

  /// Without a scheduler, the handler is called at once. It is given the owner, if there is one.
  @inlinable @inline(__always)
  func subscribe(by scheduler: (any Scheduler)?, owner: AnyObject?, handler: @escaping (AnyObject?, Value) -> Void)
    -> ObserverToken
  {
    guard let scheduler else {
      let subscription = Subscription(owner: owner)
      return connect(subscription, owner: owner, subscription.makeImmediateSink(handler, Inlet(subscription)))
    }
    let mailbox = ScheduledMailbox(nil, scheduler: scheduler, owner: owner, handler: handler)
    return connect(mailbox, owner: owner, mailbox.makeSinkOfTrips())
  }

  /// For a handler that needs no ``Subscription``.
  @usableFromInline
  func connectAlone(_ handler: Sink<Value>) -> ObserverToken {
    var wiring = Wiring()
    source.connect(handler, &wiring)
    return ObserverToken(wiring, isDetached: false)
  }

  @usableFromInline
  func connect(_ subscription: Subscription, owner: AnyObject? = nil, _ sink: Sink<Value>) -> ObserverToken {
    var wiring = Wiring(subscription: subscription, owner: owner)
    subscription.traits = source.origin.traits
    source.connect(subscription.traits.contains(.once) ? subscription.first(into: sink) : sink, &wiring)
    subscription.adopt(wiring)
    return ObserverToken(wiring, isDetached: owner != nil)
  }
}
