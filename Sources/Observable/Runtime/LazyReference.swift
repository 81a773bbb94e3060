import Synchronization

/// An object that is made on first use, by any thread, and costs one word until then.
///
/// The standard library's `AtomicLazyReference` loads inside a prebuilt library, where ThreadSanitizer cannot see the
/// ordering.
@usableFromInline
struct LazyReference<Instance: AnyObject>: ~Copyable, @unchecked Sendable {
  @usableFromInline
  let storage: Atomic<Unmanaged<Instance>?> = Atomic(nil)

  deinit { storage.load(ordering: .acquiring)?.release() }

  @inlinable @inline(__always)
  var isMade: Bool { storage.load(ordering: .relaxed) != nil }

  @inlinable @inline(__always)
  var value: Instance? { storage.load(ordering: .acquiring)?.takeUnretainedValue() }

  /// Lends it, if it has been made, without retaining it.
  @inlinable @inline(__always)
  func withValue<Result>(_ body: (Instance) -> Result?) -> Result? {
    storage.load(ordering: .acquiring)?._withUnsafeGuaranteedRef(body)
  }

  /// Racing threads may each make one; all get the same.
  func value(orMake make: () -> Instance) -> Instance {
    if let value { return value }
    let new = Unmanaged.passRetained(make())
    let rival = storage.compareExchange(expected: nil, desired: new, ordering: .acquiringAndReleasing).original
    if rival != nil { new.release() }
    return (rival ?? new).takeUnretainedValue()
  }
}
