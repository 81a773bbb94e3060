import Dispatch
import Synchronization

/// A subscription that hands each value to a courier, or takes only the first, or both.
@usableFromInline
final class Route<Value>: Subscription, @unchecked Sendable {
  @usableFromInline @exclusivity(unchecked)
  var handler: ((AnyObject?, Value) -> Void)?
  @usableFromInline
  let isOnce: Bool
  @usableFromInline
  let carriage: Carriage
  @usableFromInline
  let begunCount: Atomic<Int> = Atomic(0)

  /// The handler is given the owner, if there is one.
  @inlinable
  init(owner: AnyObject?, courier: (any Courier)?, isOnce: Bool = false, handler: @escaping (AnyObject?, Value) -> Void)
  {
    (self.handler, self.isOnce, carriage) = (handler, isOnce, Carriage(courier: courier))
    super.init(owner: owner)
  }

  @inlinable @inline(__always)
  var isImmediate: Bool { carriage.isImmediate.load(ordering: .acquiring) }

  @inlinable
  func send(_ value: Value) {
    guard let (courier, lease) = carriage.lease(onlyIfFirst: isOnce) else { return }
    if isOnce { cancelFeeders() }
    guard let courier else { return call(value, under: lease) }
    // The `Sendable` families have checked what crosses here. With the others, the client chose the delivery.
    let value = Unchecked(value)
    courier.deliver { self.call(value.value, under: lease) }
  }

  /// What the feeders do, for a route whose courier never changes.
  ///
  /// A block that captured its value would cost two allocations. So on a queue the values wait in a mailbox, and one
  /// block, enqueued for each, takes the oldest. Both are added in one step, so each turn of it gets its own value.
  @inlinable
  func makeSink(courier: (any Courier)?) -> Sink<Value> {
    let inlet = Inlet(self)
    guard !isOnce, let queue = (courier as? QueueCourier)?.queue else { return Sink { inlet.subscription.send($0) } }
    let line = Mailbox<Unchecked<(Value, Lease)>>(.unbounded)
    let callOldest: @Sendable @convention(block) () -> Void = { [self] in
      if let (value, lease) = line.take()?.value { call(value, under: lease) }
    }
    return Sink { [carriage] value in
      carriage.withLease { lease in
        line.put(Unchecked((value, lease)))
        queue.async(execute: callOldest)
      }
      extendLifetime(inlet)
    }
  }

  @inlinable
  func call(_ value: Value, under lease: Lease) {
    guard enter() else { return }
    let owner = hasOwner ? owner : nil
    let isAlive = !hasOwner || owner != nil
    begunCount.add(1, ordering: .relaxed)
    let nested = NestedCall()
    if isAlive { handler!(owner, value) }
    nested.end()
    if isOnce || !isAlive { cancel() }
    leave()
    extendLifetime((owner, lease))  // The owner's deinit may block, and must not hold the handler back.
  }

  /// For an observer that is added again. A route that begins without a courier begins without an owner, since a weak
  /// reference would slow every immediate call.
  @usableFromInline
  func reroute(_ observer: AnyObject, to courier: (any Courier)?) {
    lock.withLock { if !hasOwner, courier != nil { (owner, hasOwner) = (observer, true) } }
    carriage.change(to: courier)
  }

  @usableFromInline
  override func releaseHandler() { Teardown.release(&handler) }

  override func sourcesDidEnd() { carriage.end(self) }

  override func progressCheck() -> () -> Bool { carriage.progressCheck() }

  override var isAwaited: Bool { true }

  override var summary: String {
    (isOnce ? "once, " : "") + carriage.summary(begunCount: begunCount.load(ordering: .relaxed))
  }
}

/// The right to a call after the sources have ended. Each call holds one until it has run, or a courier has dropped it.
@usableFromInline
final class Lease: @unchecked Sendable {
  /// A later lease lasts as long as any earlier one.
  fileprivate var next: Lease?
  /// Present in the last lease.
  fileprivate var ending: Subscription?

  deinit {
    ending?.cancel()
    Teardown.release(&next)
  }
}

/// The sender's side of a ``Route``: its courier, and the lease that is being handed out.
@usableFromInline
final class Carriage: @unchecked Sendable {
  @usableFromInline
  let isImmediate: Atomic<Bool>
  private let lock: Lock = Lock()
  @exclusivity(unchecked) private var courier: (any Courier)?
  @exclusivity(unchecked) private var current: Lease? = Lease()
  @exclusivity(unchecked) private var sentCount: Int = 0
  private weak var last: Lease?

  @usableFromInline
  init(courier: (any Courier)?) {
    self.courier = courier
    isImmediate = Atomic(courier == nil)
  }

  @usableFromInline
  func lease(onlyIfFirst: Bool) -> (courier: (any Courier)?, lease: Lease)? {
    lock.withLock {
      guard let current, !onlyIfFirst || sentCount == 0 else { return nil }
      sentCount &+= 1
      return (courier, current)
    }
  }

  /// Runs `body` under the lock, which receivers never take.
  @usableFromInline
  func withLease(_ body: (Lease) -> Void) {
    lock.withLock {
      sentCount &+= 1
      if let current { body(current) }
    }
  }

  fileprivate func change(to courier: (any Courier)?) {
    var other = courier
    lock.withLock {
      swap(&other, &self.courier)
      isImmediate.store(courier == nil, ordering: .releasing)
    }
  }

  fileprivate func end(_ subscription: Subscription) {
    let lease = lock.withLock {
      last = current
      return current.take()
    }
    lease?.ending = subscription
  }

  /// Calls on a concurrent queue end in any order, so this waits for a lease and not for a count.
  fileprivate func progressCheck() -> () -> Bool {
    let earlier: Lease? = lock.withLock {
      guard let earlier = current else { return last }
      current = Lease()
      earlier.next = current
      return earlier
    }
    return { [weak earlier] in earlier == nil }
  }

  fileprivate func summary(begunCount: Int) -> String {
    let (courier, sent): ((any Courier)?, Int) = lock.withLock { (self.courier, sentCount) }
    return courier.map { "\($0), \(sent - begunCount) waiting" } ?? "immediate"
  }
}
