import Synchronization

/// What stands between a table and a handler that is not simply called by it: one that runs later or elsewhere, once,
/// behind operators, or for several keys.
///
/// A table calls such a subscription's *feeders*, which are ordinary registrations, and they pass each value on. This
/// class alone serves a handler that they call at once. A ``Mailbox`` keeps the values for later.
@usableFromInline
class Subscription: @unchecked Sendable {
  @usableFromInline
  let hasBeenCancelled: Atomic<Bool> = Atomic(false)
  @usableFromInline
  let lock: Lock = Lock()
  @usableFromInline
  let weakOwner: Weak
  @usableFromInline
  let hasOwner: Bool
  /// Set before anything is sent.
  @usableFromInline @exclusivity(unchecked)
  final var traits: Origin.Traits = []

  // The lock guards these. The first two are absent once they have been given up.
  private var feeders: [any Registration]? = []
  private var listings: (markers: [any Registration], rosters: [Roster])? = ([], [])
  private var removedMarkerCount: Int = 0

  @usableFromInline
  init(owner: AnyObject?) {
    weakOwner = Weak(owner)
    hasOwner = owner != nil
  }

  @inlinable @inline(__always)
  final var owner: AnyObject? { weakOwner.object }

  @inlinable @inline(__always)
  final var isCancelled: Bool { hasBeenCancelled.load(ordering: .acquiring) }

  // MARK: For subclasses

  /// Nothing more is to be accepted. It is to ``retire()`` once no call waits or runs.
  func close(droppingWaiting: Bool) { retire() }

  /// Where its handler will be when it has had all that was accepted so far, if that handler runs later.
  var goal: Goal? { nil }

  /// Whether a call of its handler may be suspended.
  var maySuspend: Bool { false }

  var pendingCount: Int { 0 }

  var droppedCount: Int { 0 }

  /// Where the handler runs, and how much waits.
  var summary: String { "immediate" }

  /// Leaves everything that knows of it. A subclass releases its handler first.
  @usableFromInline
  func retire() {
    cancelFeeders()
    if let (markers, rosters) = lock.withLock({ listings.take() }) { leave(markers, rosters) }
  }

  // MARK: Sinks

  /// Calls the handler at once, with the owner if there is one.
  @inlinable @inline(__always)
  final func makeImmediateSink<Value>(_ handler: @escaping (AnyObject?, Value) -> Void, _ inlet: Inlet) -> Sink<Value> {
    Sink { [self] value in
      defer { extendLifetime(inlet) }
      guard !isCancelled else { return }
      guard hasOwner else { return handler(nil, value) }
      if let owner { handler(owner, value) }
    }
  }

  /// Lets one value through, however many senders race, and leaves the sources.
  @usableFromInline
  final func first<Value>(into sink: Sink<Value>) -> Sink<Value> {
    let isClaimed = Guarded(false)
    return Sink { [self] value in
      guard !isClaimed.withLock({ exchange(&$0, with: true) }) else { return }
      cancelFeeders()
      sink.call(value)
    }
  }

  // MARK: Beginning and ending

  /// Takes over what was made for it, which may have fed it, or ended it, already.
  final func adopt(_ wiring: Wiring) {
    let (isFed, isListed, isRemoved) = lock.withLock {
      if feeders != nil { feeders = wiring.feeders }
      if listings != nil { listings = (wiring.markers, wiring.rosters) }
      return (feeders != nil, listings != nil, removedMarkerCount >= max(wiring.markers.count, 1))
    }
    if !isFed { for feeder in wiring.feeders { feeder.cancel() } }
    if !isListed { leave(wiring.markers, wiring.rosters) }
    if isRemoved { cancel() }
  }

  private func leave(_ markers: [any Registration], _ rosters: [Roster]) {
    for marker in markers { marker.cancel() }
    for roster in rosters { roster.remove(self) }
  }

  /// Its owner was unsubscribed from one key. It goes on while it has other keys or sources.
  final func markerWasRemoved() {
    let wasLast = lock.withLock {
      removedMarkerCount += 1
      return removedMarkerCount == listings?.markers.count
    }
    if wasLast { cancel() }
  }

  /// Leaves the sources. What waits still arrives.
  @usableFromInline
  final func cancelFeeders() {
    for feeder in lock.withLock({ feeders.take() }) ?? [] { feeder.cancel() }
  }

  /// Each caller does it all, so that none returns while another has yet to stop the calls.
  @usableFromInline
  final func cancel() {
    hasBeenCancelled.store(true, ordering: .releasing)
    close(droppingWaiting: true)
    cancelFeeders()
  }

  /// Cancels the subscriptions that were attached to removed registrations.
  @usableFromInline
  static func cancel(_ attachments: [AnyObject]) {
    for attachment in attachments { (attachment as! Subscription).cancel() }
  }
}

/// Held by a subscription's feeders alone, so it goes when nothing more can be sent to it.
@usableFromInline
final class Inlet: Sendable {
  @usableFromInline
  let subscription: Subscription

  @usableFromInline
  init(_ subscription: Subscription) { self.subscription = subscription }

  deinit { subscription.close(droppingWaiting: subscription.hasOwner && subscription.owner == nil) }
}
