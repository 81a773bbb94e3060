#if CK_BACKEND
  import CObserverCore

  /// A weak reference, held as the core holds an owner. Swift's own gives the object a side table, which slows every
  /// retain of it, and takes a third off the rate of `actor-10` in the benchmark.
  @usableFromInline
  struct Weak: ~Copyable, @unchecked Sendable {
    @usableFromInline
    let address: UnsafeMutableRawPointer?

    init(_ object: AnyObject?) {
      address = object.map { swift_unownedRetain(Unmanaged.passUnretained($0).toOpaque()) }
    }

    @inlinable
    deinit { if let address { swift_unownedRelease(address) } }

    @inlinable @inline(__always)
    var object: AnyObject? { address.flatMap(swift_tryRetain).map { Unmanaged.fromOpaque($0).takeRetainedValue() } }
  }
#else
  /// A weak reference.
  @usableFromInline
  struct Weak: ~Copyable, @unchecked Sendable {
    @usableFromInline
    private(set) weak var object: AnyObject?

    init(_ object: AnyObject?) { self.object = object }
  }
#endif
