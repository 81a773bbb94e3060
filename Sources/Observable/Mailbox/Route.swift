import Synchronization

/// The way to an observer object, whose delivery may change: the classes' and `Subject`'s. Nothing waits for its calls,
/// so each simply travels with its value.
@usableFromInline
final class Route<Value>: Subscription, @unchecked Sendable {
  private let handler: (AnyObject, Value) -> Void
  @usableFromInline
  let hasScheduler: Atomic<Bool> = Atomic(false)
  /// The lock guards it.
  private var scheduler: (any Scheduler)?

  @usableFromInline
  init(_ observer: AnyObject, scheduler: (any Scheduler)?, handler: @escaping (AnyObject, Value) -> Void) {
    self.handler = handler
    super.init(owner: observer)
    reroute(to: scheduler)
  }

  @inlinable @inline(__always)
  var isImmediate: Bool { !hasScheduler.load(ordering: .acquiring) }

  @usableFromInline
  func send(_ value: Value) {
    let value = Unchecked(value)  // The client chose the delivery.
    if let scheduler = lock.withLock({ scheduler }) {
      scheduler.deliver { self.call(value.value) }
    } else {
      call(value.value)
    }
  }

  private func call(_ value: Value) {
    guard !isCancelled, let observer = owner else { return }
    let nested = NestedCall()
    handler(observer, value)
    nested.end()
    extendLifetime(observer)
  }

  /// For an observer that is added again.
  @usableFromInline
  func reroute(to scheduler: (any Scheduler)?) {
    _ = lock.withLock {
      hasScheduler.store(scheduler != nil, ordering: .releasing)
      return exchange(&self.scheduler, with: scheduler)
    }
  }
}
