import Dispatch

/// Subscribing through a mailbox: a buffer that hands over its values in order, one call at a time.
///
/// A plain `send` never waits for the receiver, and runs none of its code. Handlers inherit no sender's task-locals or
/// cancellation.
///
/// Without a policy, a mailbox keeps every value, and `sendWithBackpressure` waits while more than 1,024 wait in it. With a
/// bound, the policy says which values a plain `send` drops, and the token counts them. A negative bound is 0, which serves
/// only a receiver that is idle. `.unbounded` keeps every value and holds no sender back.
extension Events {
  /// How many values a mailbox keeps for a slow receiver, and which it drops beyond that.
  public typealias BufferingPolicy = AsyncStream<Value>.Continuation.BufferingPolicy

  /// Calls `handler` on the actor with each value. Each call ends before the next begins, even if it suspends.
  ///
  /// The actor is the subscription's owner: it is held weakly, and you need not keep the token. The handler runs in a task
  /// of medium priority, whatever the sender's is. Cancelling the subscription does not interrupt a call that is running.
  @inlinable @discardableResult
  public func subscribe<A: Actor>(
    on actor: A, bufferingPolicy: BufferingPolicy? = nil,
    _ handler: @escaping @Sendable (isolated A, Value) async -> Void
  ) -> ObserverToken {
    subscribe(through: ActorProxy.shared(by: actor), bufferingPolicy, owner: actor, handler: handler)
  }

  /// Calls `handler` on the queue with each value, until the token is cancelled or released.
  ///
  /// Calls never overlap, even on a concurrent queue. Many share one block, so they have no order among the queue's other
  /// blocks. For that order, use `subscribe(delivery: .queue(queue))`.
  @inlinable
  public func subscribe(
    on queue: DispatchQueue, bufferingPolicy: BufferingPolicy? = nil,
    _ handler: @escaping @Sendable (Value) -> Void
  ) -> ObserverToken {
    subscribe(by: QueueScheduler(queue: queue), bufferingPolicy, owner: nil) { handler($1) }
  }

  /// Calls `handler` on the main actor with each value, until the token is cancelled or released.
  ///
  /// It is never called at once, and each call ends before the next begins, even if it suspends. It runs in a task of
  /// medium priority. Cancelling the subscription does not interrupt a call that is running.
  @inlinable
  public func subscribeOnMain(
    bufferingPolicy: BufferingPolicy, _ handler: @escaping @MainActor (Value) async -> Void
  ) -> ObserverToken {
    subscribe(through: ActorProxy(MainActor.shared), bufferingPolicy, owner: nil) { (_: isolated MainActor, value) in
      await handler(value)
    }
  }

  /// The same, with an owner.
  @inlinable @discardableResult
  public func subscribeOnMain<Owner: AnyObject & Sendable>(
    _ owner: Owner, bufferingPolicy: BufferingPolicy, _ handler: @escaping @MainActor (Owner, Value) async -> Void
  ) -> ObserverToken {
    subscribe(through: ActorProxy(MainActor.shared), bufferingPolicy, owner: owner) {
      [weak owner] (_: isolated MainActor, value) in
      if let owner { await handler(owner, value) }
    }
  }

  /// The same, for a handler that never suspends, which is cheaper to call.
  @inlinable
  public func subscribeOnMain(bufferingPolicy: BufferingPolicy, _ handler: @escaping @MainActor (Value) -> Void)
    -> ObserverToken
  {
    subscribe(by: MainActorScheduler(), bufferingPolicy, owner: nil, handler: assumingMainActor { handler($1) })
  }

  /// The same, with an owner.
  @inlinable @discardableResult
  public func subscribeOnMain<Owner: AnyObject & Sendable>(
    _ owner: Owner, bufferingPolicy: BufferingPolicy, _ handler: @escaping @MainActor (Owner, Value) -> Void
  ) -> ObserverToken {
    subscribe(
      by: MainActorScheduler(), bufferingPolicy, owner: owner,
      handler: assumingMainActor { handler(unsafeDowncast($0!, to: Owner.self), $1) })
  }

  /// A stream of every value. Without a policy, it keeps all that its consumer has not taken.
  @inlinable
  public func values(bufferingPolicy: BufferingPolicy? = nil) -> ObserverStream<Value> {
    let mailbox = StreamMailbox(bufferingPolicy)
    return ObserverStream(mailbox, connect(mailbox.makeSink(), for: mailbox))
  }

  /// A stream that keeps one waiting value for each identity. A later one replaces it, in its place in the line, and
  /// counts as a drop.
  ///
  /// - Parameter identity: Runs on the sender's thread.
  public func values<Identity: Hashable & Sendable>(latestBy identity: @escaping @Sendable (Value) -> Identity)
    -> ObserverStream<Value>
  {
    let mailbox = MergingMailbox(KeyedQueue<Identity, Value>(), named: "stream of the latest")
    let sink = mailbox.makeSink { (value: Value) in
      let identity = identity(value)
      mailbox.put { latest, dropped in
        let replaced = latest.updateValue(value, forKey: identity)
        if replaced != nil { dropped += 1 }
        return replaced
      }
    }
    return ObserverStream(mailbox, connect(sink, for: mailbox))
  }

  @inlinable
  func subscribe(
    by scheduler: any Scheduler, _ policy: BufferingPolicy?, owner: AnyObject?,
    handler: @escaping (AnyObject?, Value) -> Void
  ) -> ObserverToken {
    let mailbox = ScheduledMailbox(policy, batches: true, scheduler: scheduler, owner: owner, handler: handler)
    return connect(mailbox.makeSink { mailbox.put($0) }, for: mailbox)
  }

  @inlinable
  func subscribe<Place: Actor>(
    through proxy: ActorProxy, _ policy: BufferingPolicy?, owner: AnyObject?,
    handler: @escaping ActorMailbox<Place, Value>.Call
  ) -> ObserverToken {
    let mailbox = ActorMailbox(policy, proxy: proxy, owner: owner, handler: handler)
    return connect(mailbox.makeSink { mailbox.put($0) }, for: mailbox)
  }
}
