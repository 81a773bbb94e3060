import Synchronization

/// Keeps one subscription alive, and ends it.
///
/// Releasing the token cancels the subscription, unless it was detached. The token keeps neither the source nor a
/// cancelled handler alive. Any thread may use it, from a callback too.
public final class ObserverToken: Sendable {
  /// Beyond this, handlers that own each other's tokens are released in a loop, so as not to overflow the stack.
  private static var deepestRelease: Int { 64 }

  /// Absent if the source had finished already.
  private let registration: (any Registration)?
  private let cancelsOnRelease: Atomic<Bool> = Atomic(true)

  @usableFromInline
  init(_ registration: (any Registration)?) { self.registration = registration }

  deinit {
    guard cancelsOnRelease.load(ordering: .relaxed), let registration else { return }
    let context = ThreadContext.current
    guard context.tokenDepth < Self.deepestRelease else {
      context.postponedCancellations.append(registration)
      return
    }
    context.tokenDepth += 1
    registration.cancel()
    while context.tokenDepth == 1, let postponed = context.postponedCancellations.popLast() { postponed.cancel() }
    context.tokenDepth -= 1
  }

  /// Ends the subscription.
  ///
  /// No later notification calls the handler, and deliveries that wait on a queue are dropped. A call that another
  /// thread has already reached may still run; ``cancelAndWait()`` waits for it.
  ///
  /// If the source is not notifying, the handler is released before this returns. Otherwise it is released within a
  /// second of the end of its last call, possibly on another thread.
  public func cancel() {
    cancelsOnRelease.store(false, ordering: .relaxed)
    registration?.cancel()
  }

  /// Ends the subscription, and waits for the calls of its handler that are running on other threads.
  ///
  /// Inside any callback, where waiting could deadlock, it only cancels.
  ///
  /// - Returns: `true` if the handler is not running and never will again; `false` inside a callback.
  @discardableResult
  public func cancelAndWait() -> Bool {
    cancel()
    guard !ThreadContext.current.isInsideCallback else { return false }
    registration?.waitForCalls()
    return true
  }

  /// Lets the subscription outlive this token, until its source finishes or is released. ``cancel()`` still works.
  public func detach() { cancelsOnRelease.store(false, ordering: .relaxed) }
}
