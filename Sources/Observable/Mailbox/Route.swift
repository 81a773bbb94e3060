import Synchronization

/// The way to an observer object, whose delivery may change: the classes' and `Subject`'s. It is attached to the observer's
/// registration. Nothing waits for its calls, so each simply travels with its value.
@usableFromInline
final class Route<Value>: @unchecked Sendable {
  private let observer: Weak
  private let handler: (AnyObject, Value) -> Void
  private let isCancelled: Atomic<Bool> = Atomic(false)
  @usableFromInline
  let hasScheduler: Atomic<Bool> = Atomic(false)
  private let lock: Lock = Lock()
  /// The lock guards it.
  private var scheduler: (any Scheduler)?

  @usableFromInline
  init(_ observer: AnyObject, scheduler: (any Scheduler)?, handler: @escaping (AnyObject, Value) -> Void) {
    self.observer = Weak(observer)
    self.handler = handler
    reroute(to: scheduler)
  }

  @inlinable @inline(__always)
  var isImmediate: Bool { !hasScheduler.load(ordering: .acquiring) }

  @usableFromInline
  func send(_ value: Value) {
    if let scheduler = lock.withLock({ scheduler }) { send(value, by: scheduler) } else { call(value) }
  }

  func send(_ value: Value, by scheduler: any Scheduler) {
    let value = Unchecked(value)  // The client chose the delivery.
    scheduler.deliver { self.call(value.value) }
  }

  private func call(_ value: Value) {
    guard !isCancelled.load(ordering: .acquiring), let observer = observer.object else { return }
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

  /// Drops the waiting calls of the routes that were attached to removed registrations.
  @usableFromInline
  static func cancel(_ attachments: [AnyObject]) {
    for route in attachments { (route as! Route).isCancelled.store(true, ordering: .releasing) }
  }
}
