import Synchronization

/// What stands between a table and a handler that is not simply called by it: one that runs later or elsewhere, once,
/// behind operators, or for several keys.
///
/// A table calls such a subscription's *feeders*, which are ordinary registrations, and they pass each value on. Its
/// *markers* are registrations without a handler, by which its sources find it even after they have finished.
///
/// This class alone serves a handler that its feeders call at once. ``Route`` and ``MailboxSubscription`` call theirs
/// later, between ``enter()`` and ``leave()``.
@usableFromInline
class Subscription: @unchecked Sendable {
  /// The lowest bit says cancelled, and the rest counts the calls that are running.
  @usableFromInline
  let calls: Atomic<Int> = Atomic(0)
  let lock: Lock = Lock()
  /// Set before anything is sent, and never again.
  @usableFromInline @exclusivity(unchecked)
  final weak var owner: AnyObject?
  @usableFromInline @exclusivity(unchecked)
  final var hasOwner: Bool = false

  private var feeders: [any Registration]? = []
  private var markers: [any Registration] = []
  private var removalsToCancel: Int = 1

  @usableFromInline
  init(owner: AnyObject?) { (self.owner, hasOwner) = (owner, owner != nil) }

  // MARK: For subclasses

  /// Called once, when it is cancelled and no call is running.
  @usableFromInline
  func releaseHandler() {}

  /// Called once, before `cancel` returns.
  func dropWaiting() {}

  /// Nothing more will be sent. The subscription is to cancel itself when what waits has been handled.
  func sourcesDidEnd() { cancel() }

  /// Returns a test of whether all that has been sent so far has been handled.
  func progressCheck() -> () -> Bool { { true } }

  /// Whether a finished source is to wait for it.
  var isAwaited: Bool { false }

  var droppedCount: Int { 0 }

  /// Where the handler runs, and how much waits.
  var summary: String { "immediate" }

  /// After `cancel`, returns whether no call is running.
  func waitForCalls() -> Bool {
    var backoff = Backoff()
    while isBeingCalled { backoff.block() }
    return true
  }

  // MARK: Calls

  @inlinable @inline(__always)
  final var isCancelled: Bool { calls.load(ordering: .acquiring) & 1 != 0 }

  final var isBeingCalled: Bool { calls.load(ordering: .acquiring) > 1 }

  /// If it returns true, the handler may be used until ``leave()``.
  @inlinable @inline(__always)
  final func enter() -> Bool {
    var (exchanged, seen) = (false, 0)
    while !exchanged, seen & 1 == 0 {
      (exchanged, seen) = calls.compareExchange(expected: seen, desired: seen + 2, ordering: .acquiring)
    }
    return exchanged
  }

  @inlinable @inline(__always)
  final func leave() {
    if calls.subtract(2, ordering: .acquiringAndReleasing).newValue == 1 { releaseHandler() }
  }

  // MARK: Beginning and ending

  /// Takes over the registrations that were made for it, which may have fed it, or ended it, already.
  final func adopt(_ wiring: Wiring, isMerged: Bool = false) {
    let leftOver: [any Registration] = lock.withLock {
      if isCancelled { return wiring.feeders + wiring.markers }
      markers = wiring.markers
      removalsToCancel += isMerged ? 0 : max(markers.count - 1, 0)
      if feeders == nil { return wiring.feeders }
      feeders = wiring.feeders
      return []
    }
    for registration in leftOver { registration.cancel() }
  }

  /// Its owner was unsubscribed from one key. It goes on while that source has others.
  final func markerWasRemoved() {
    let wasLast = lock.withLock {
      removalsToCancel -= 1
      return removalsToCancel <= 0
    }
    if wasLast { cancel() }
  }

  /// Leaves the sources. What waits still arrives.
  @usableFromInline
  final func cancelFeeders() {
    for feeder in lock.withLock({ feeders.take() }) ?? [] { feeder.cancel() }
  }

  @usableFromInline
  final func cancel() {
    let before = calls.bitwiseOr(1, ordering: .acquiringAndReleasing).oldValue
    guard before & 1 == 0 else { return }
    dropWaiting()
    cancelFeeders()
    var markers: [any Registration] = []
    lock.withLock { swap(&markers, &self.markers) }
    for marker in markers { marker.cancel() }
    if before == 0 { releaseHandler() }
  }

  /// Cancels the subscriptions that were attached to removed registrations.
  @usableFromInline
  static func cancel(_ attachments: [AnyObject]) {
    for attachment in attachments { (attachment as! Subscription).cancel() }
  }
}

/// Held by a subscription's feeders alone, so it goes when nothing more can be sent to it.
@usableFromInline
final class Inlet<Target: Subscription>: Sendable {
  @usableFromInline
  let subscription: Target

  @inlinable
  init(_ subscription: Target) { self.subscription = subscription }

  deinit {
    if subscription.hasOwner, subscription.owner == nil { subscription.cancel() } else { subscription.sourcesDidEnd() }
  }
}
