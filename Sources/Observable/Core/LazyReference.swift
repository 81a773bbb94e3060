import Synchronization

/// An object that is made on first use, by any thread, and costs one word until then.
///
/// The standard library's `AtomicLazyReference` loads inside a prebuilt library, where ThreadSanitizer cannot see the
/// ordering.
struct LazyReference<Instance: AnyObject>: ~Copyable, @unchecked Sendable {
  private let storage: Atomic<Unmanaged<Instance>?> = Atomic(nil)

  deinit { storage.load(ordering: .acquiring)?.release() }

  var value: Instance? { storage.load(ordering: .acquiring)?.takeUnretainedValue() }

  /// Racing threads may each make one; all get the same.
  func value(orMake make: () -> Instance) -> Instance {
    if let value { return value }
    let new = Unmanaged.passRetained(make())
    let rival = storage.compareExchange(expected: nil, desired: new, ordering: .acquiringAndReleasing).original
    if rival != nil { new.release() }
    return (rival ?? new).takeUnretainedValue()
  }
}
