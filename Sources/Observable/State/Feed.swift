/// Something outside that keeps a store up to date, and that the store's subscriptions keep alive.
final class Feed: Sendable {
  private let object: Weak
  private let keptForDerivedValues: Guarded<AnyObject?> = Guarded(nil)

  init(_ object: AnyObject) { self.object = Weak(object) }

  /// For a subscriber of the store itself.
  func keep(for listener: Listener) {
    listener.keep(Finally { [object = Unchecked(object.object)] in extendLifetime(object) })
  }

  /// For the subscribers of derived values, all together. Returns what lets go, once no lock is held.
  func keep(_ isWanted: Bool) -> () -> Void {
    let old = keptForDerivedValues.withLock { exchange(&$0, with: isWanted ? object.object : nil) }
    return { extendLifetime(old) }
  }
}
