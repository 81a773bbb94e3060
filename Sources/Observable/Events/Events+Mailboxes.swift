import Dispatch

/// Listening through a mailbox: a buffer that hands over its values in order, one call at a time.
///
/// A plain `send` never waits for the receiver, and runs none of its code. Beyond the bound, the policy says which values
/// are dropped, and the token counts them. A negative bound is 0, which serves only a receiver that is idle. Handlers
/// inherit no sender's task-locals or cancellation.
extension Events {
  /// How many values a mailbox keeps for a slow receiver, and which it drops beyond that.
  public typealias BufferingPolicy = AsyncStream<Value>.Continuation.BufferingPolicy

  /// Calls `handler` on the actor with each later value. Each call ends before the next begins, even if it suspends.
  ///
  /// The actor is the subscription's owner: it is held weakly, and the token is detached already.
  @inlinable @discardableResult
  public func subscribe<A: Actor>(
    on actor: A, bufferingPolicy: BufferingPolicy = .unbounded,
    _ handler: @escaping @Sendable (isolated A, Value) async -> Void
  ) -> ObserverToken {
    @Sendable func takeTurn(on actor: isolated A, _ subscription: ActorSubscription<Value>) async {
      // The turn holds the actor, so it ends when anyone else lets go, who may have been the last.
      var turn = Turn(subscription)
      let holders = strongCount(of: actor)
      while let value = turn.next(if: strongCount(of: actor) >= holders) { await handler(actor, value) }
    }
    return pump(bufferingPolicy, owner: actor, isOnMainActor: false) { await takeTurn(on: $0 as! A, $1) }
  }

  /// Calls `handler` on the queue with each later value, until the token is cancelled or released.
  ///
  /// Calls never overlap, even on a concurrent queue. Many share one block, so they have no order among the queue's other
  /// blocks; `subscribe(delivery: .queue(queue))` has.
  @inlinable
  public func subscribe(
    on queue: DispatchQueue, bufferingPolicy: BufferingPolicy = .unbounded,
    _ handler: @escaping @Sendable (Value) -> Void
  ) -> ObserverToken {
    let subscription = QueueSubscription(bufferingPolicy, queue: queue, handler: Sink(handler))
    return connect(subscription, subscription.makeSink())
  }

  /// Calls `handler` on the main actor with each later value, until the token is cancelled or released.
  ///
  /// It is never called at once, and each call ends before the next begins, even if it suspends.
  @inlinable
  public func subscribeOnMain(
    bufferingPolicy: BufferingPolicy, _ handler: @escaping @MainActor (Value) async -> Void
  ) -> ObserverToken {
    pumpOnMain(bufferingPolicy, owner: nil) { subscription in
      var turn = Turn(subscription)
      while let value = turn.next() { await handler(value) }
    }
  }

  /// The same, with an owner.
  @inlinable @discardableResult
  public func subscribeOnMain<Owner: AnyObject & Sendable>(
    _ owner: Owner, bufferingPolicy: BufferingPolicy, _ handler: @escaping @MainActor (Owner, Value) async -> Void
  ) -> ObserverToken {
    pumpOnMain(bufferingPolicy, owner: owner) { subscription in
      var turn = Turn(subscription)
      while let value = turn.next() {
        if let owner = subscription.owner { await handler(owner as! Owner, value) } else { subscription.cancel() }
      }
    }
  }

  /// The same, for a handler that never suspends, which is several times cheaper to call.
  @inlinable
  public func subscribeOnMain(bufferingPolicy: BufferingPolicy, _ handler: @escaping @MainActor (Value) -> Void)
    -> ObserverToken
  {
    pumpOnMain(bufferingPolicy, owner: nil) { subscription in
      var turn = Turn(subscription)
      while let value = turn.next() { handler(value) }
    }
  }

  /// The same, with an owner.
  @inlinable @discardableResult
  public func subscribeOnMain<Owner: AnyObject & Sendable>(
    _ owner: Owner, bufferingPolicy: BufferingPolicy, _ handler: @escaping @MainActor (Owner, Value) -> Void
  ) -> ObserverToken {
    pumpOnMain(bufferingPolicy, owner: owner) { subscription in
      var turn = Turn(subscription)
      while let value = turn.next() {
        if let owner = subscription.owner { handler(owner as! Owner, value) } else { subscription.cancel() }
      }
    }
  }

  /// A stream of every later value. By default it keeps the newest 1,024 that its consumer has not taken.
  @inlinable
  public func values(bufferingPolicy: BufferingPolicy = .bufferingNewest(1024)) -> ObserverStream<Value> {
    let subscription = MailboxSubscription(bufferingPolicy, place: "stream")
    return ObserverStream(.values(subscription.mailbox), subscription, connect(subscription, subscription.makeSink()))
  }

  /// A stream that keeps one waiting value for each identity. A later one replaces it, in its place in the line, and
  /// counts as a drop.
  ///
  /// - Parameter identity: Runs on the sender's thread.
  public func values(latestBy identity: @escaping @Sendable (Value) -> some Hashable & Sendable)
    -> ObserverStream<Value>
  {
    let latest = LatestValues(identity: identity)
    return ObserverStream(.latest(latest.mailbox, latest.removeFirst), latest, connect(latest, latest.makeValueSink()))
  }

  @inlinable
  func pumpOnMain(
    _ policy: BufferingPolicy, owner: AnyObject?,
    takeTurn: @escaping @MainActor (ActorSubscription<Value>) async -> Void
  ) -> ObserverToken {
    pump(policy, owner: owner, isOnMainActor: true) { await takeTurn($1) }
  }

  @inlinable
  func pump(
    _ policy: BufferingPolicy, owner: AnyObject?, isOnMainActor: Bool, visit: @escaping ActorSubscription<Value>.Visit
  ) -> ObserverToken {
    let subscription = ActorSubscription(policy, owner: owner, isOnMainActor: isOnMainActor, visit: visit)
    return connect(subscription, owner: owner, subscription.makeSink())
  }
}
