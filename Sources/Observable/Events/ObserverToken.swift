import Dispatch
import Synchronization

/// Keeps one subscription alive, and ends it.
///
/// Releasing the token cancels the subscription, unless it was detached. The token keeps neither the source nor a
/// cancelled handler alive. Any thread may use it, from a handler too.
public final class ObserverToken: Sendable {
  /// For a handler that lies in a table itself.
  @usableFromInline
  let handle: Handle
  /// For any other.
  @usableFromInline
  let subscription: Subscription?
  @usableFromInline
  let cancelsOnRelease: Atomic<Bool>

  // With all of its life inlinable, a token that does not leave its function needs no allocation.
  @inlinable
  init(_ handle: consuming Handle, isDetached: Bool = false) {
    self.handle = handle
    subscription = nil
    cancelsOnRelease = Atomic(!isDetached)
  }

  init(_ subscription: Subscription) {
    handle = Handle()
    self.subscription = subscription
    cancelsOnRelease = Atomic(!subscription.hasOwner)
  }

  @inlinable
  deinit {
    if cancelsOnRelease.load(ordering: .relaxed) { cancel() }
  }

  private var registrations: [any Registration] {
    subscription?.registrations ?? handle.registration.map { [$0] } ?? []
  }

  /// Ends the subscription.
  ///
  /// No later notification calls the handler, and deliveries that wait on a queue are dropped. A call that another
  /// thread has already reached may still run; ``cancelAndWait()`` waits for it.
  ///
  /// If the source is not notifying, the handler is released before this returns. Otherwise it is released within a
  /// second of the end of its last call, possibly on another thread.
  @inlinable
  public func cancel() {
    cancelsOnRelease.store(false, ordering: .relaxed)
    handle.cancel()
    subscription?.cancel()
    extendLifetime(self)  // The handler may have held the last other reference.
  }

  /// Ends the subscription as finishing its source would: it takes no more values, and those that wait still arrive.
  ///
  /// Wait for them with ``drain()``. Releasing the token no longer drops them, but ``cancel()`` does.
  public func finish() {
    detach()
    subscription?.finish()
    guard let registration = handle.registration else { return }
    _ = Latch.through(sourceStage.map { [$0.stage] } ?? []) {
      registration.cancel()
      return []
    }
  }

  /// Ends the subscription, and waits for the calls of its handler that are running on other threads.
  ///
  /// Inside any handler, where waiting could deadlock, it only cancels. An `async` handler may be suspended and need the
  /// very thread that waits, so for that it waits 10 ms at most. To wait longer, ``cancel()`` and then ``drain()``.
  ///
  /// - Returns: `true` if the handler is not running and never will again; `false` inside a handler, or if a call of an
  ///   `async` handler has not ended.
  @discardableResult
  public func cancelAndWait() -> Bool {
    cancel()
    guard Nesting.depth == 0, HandlerTask.currentHandler == nil else { return false }
    let registrations = registrations
    _ = Latch.heldDuringCalls(of: registrations)?.block()
    subscription?.waitForOperators()
    for registration in registrations { registration.releaseHandlerIfIdle() }
    return subscription?.latchForHandler?.block(until: subscription!.maySuspend ? .now() + 0.01 : .distantFuture)
      ?? true
  }

  /// Returns when this handler has had everything that was sent before the call. What is sent later is not waited for.
  ///
  /// A send that is under way counts once it has reached this handler. After ``cancel()``, it waits for a call that is still
  /// running.
  ///
  /// - Returns: `false` if the task is cancelled, or if the handler is itself waiting for the caller.
  @discardableResult
  public nonisolated(nonsending) func drain() async -> Bool {
    let latches =
      subscription?.latchesFromSources
      ?? [Latch.heldDuringCalls(of: registrations), sourceStage?.stage()]
      .compactMap(\.self)
    return await Latch.wait(for: latches, isCancellable: true)
  }

  /// Absent once it is cancelled.
  private var sourceStage: SourceStage? {
    handle.registration.flatMap { $0.attachment.flatMap($0.attachIfLive) as? SourceStage }
  }

  /// Lets the subscription outlive this token, until its source finishes or is released. ``cancel()`` still works.
  @inlinable
  public func detach() { cancelsOnRelease.store(false, ordering: .relaxed) }

  /// How many values wait for the handler: in a mailbox, on a queue or for the main actor.
  public var pendingCount: Int { subscription?.pendingCount ?? 0 }

  /// How many values never reached the handler, because a bound was reached or they were waiting when it was cancelled.
  public var droppedCount: Int { subscription?.droppedCount ?? 0 }

  /// Adds the token to a set, which then owns the subscription, even one with an owner or an actor. Taking the token out
  /// ends it, unless something else holds the token.
  public func store(in tokens: inout Set<ObserverToken>) {
    cancelsOnRelease.store(true, ordering: .relaxed)
    tokens.insert(self)
  }

  /// The same, for an array or the like.
  public func store(in tokens: inout some RangeReplaceableCollection<ObserverToken>) {
    cancelsOnRelease.store(true, ordering: .relaxed)
    tokens.append(self)
  }
}

/// The attachment of a handler that lies by itself in the table of a source with a queue. Its token waits for that too.
final class SourceStage {
  let stage: Latch.Stage

  init(_ stage: @escaping Latch.Stage) { self.stage = stage }
}

extension ObserverToken: Hashable {
  /// Whether both are the same token.
  public static func == (left: ObserverToken, right: ObserverToken) -> Bool { left === right }

  /// Hashes the token's identity.
  public func hash(into hasher: inout Hasher) { hasher.combine(ObjectIdentifier(self)) }
}

extension SubscriberList {
  /// A token is an object, so it compiles wherever an owner does. One of this source's is then cancelled.
  @usableFromInline
  func cancelIfToken(_ object: AnyObject) {
    guard type(of: object) == ObserverToken.self, let token = object as? ObserverToken else { return }
    if token.subscription.map({ holds($0) }) ?? token.handle.registration.map({ holds($0) }) == true { token.cancel() }
  }

  func unsubscribe(_ ownerOrToken: AnyObject) {
    cancelIfToken(ownerOrToken)
    remove(ownerOrToken)
  }
}
