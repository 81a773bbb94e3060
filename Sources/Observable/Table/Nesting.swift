import Foundation

#if CK_BACKEND
  import CObserverCore
#endif

/// How deep in handlers a thread is, and the limit on that.
@usableFromInline
final class Nesting {
  /// The most notifications that may nest.
  @inlinable
  static var limit: Int { 4096 }

  /// Shallower than this is no cycle, and pays for no check.
  @inlinable
  static var firstCheckedDepth: Int { 4 }

  fileprivate static let local: ThreadLocal<Nesting> = ThreadLocal { Nesting() }

  /// The C core's frames count for themselves, so that its walks need not come here.
  @exclusivity(unchecked) @usableFromInline var ownDepth: Int = 0
  private lazy var stack: Range<UInt> = boundsOfThisStack()

  fileprivate var depth: Int {
    #if CK_BACKEND
      ownDepth + oc_depth()
    #else
      ownDepth
    #endif
  }

  static var depth: Int { local.with { $0.depth } }

  /// Tells this thread from the others that are alive.
  static var thread: ObjectIdentifier { local.with(ObjectIdentifier.init) }

  @usableFromInline
  static func check() { local.with { $0.check() } }

  @inline(never)
  fileprivate func check() {
    guard depth > Self.limit || isStackNearlyFull else { return }
    fatalError(
      "Observable: notification cycle: more nested notifications than \(Self.limit), or than the thread's stack can hold; or a transform that reads its own result"
    )
  }

  /// Whether there is too little for another level of the average size, or for an eighth of what is in use.
  private var isStackNearlyFull: Bool {
    var local = 0
    let here = withUnsafeMutablePointer(to: &local) { UInt(bitPattern: $0) }
    guard stack.contains(here) else { return false }
    return here - stack.lowerBound < max(24 << 10, (stack.upperBound - here) / UInt(min(depth - 1, 8)))
  }
}

/// One notification or queued call, which counts towards its thread's depth until it ends.
@usableFromInline
struct NestedCall {
  @usableFromInline
  let nesting: Unmanaged<Nesting>

  @usableFromInline
  init() {
    nesting = Nesting.local.with {
      $0.ownDepth &+= 1
      if $0.depth >= Nesting.firstCheckedDepth { $0.check() }
      return .passUnretained($0)
    }
  }

  @inlinable @inline(__always)
  func end() { nesting._withUnsafeGuaranteedRef { $0.ownDepth &-= 1 } }
}

#if canImport(Darwin)
  private func boundsOfThisStack() -> Range<UInt> {
    let top = UInt(bitPattern: pthread_get_stackaddr_np(pthread_self()))
    return top - UInt(pthread_get_stacksize_np(pthread_self()))..<top
  }
#elseif os(Linux) || os(Android)
  /// The C library has it, but Swift does not import it. `@_silgen_name` is private to the toolchain. It is here because
  /// `dlsym` finds nothing in a static executable, and without the trait there is no C target to ask. Without the bounds,
  /// a cycle overflows a small stack with no message: `aCycleOnASmallPlainThreadStopsWithAMessage` catches that.
  @_silgen_name("pthread_getattr_np")
  private func getAttributes(_ thread: pthread_t, _ attributes: UnsafeMutablePointer<pthread_attr_t>) -> Int32

  private func boundsOfThisStack() -> Range<UInt> {
    #if canImport(Musl)
      if Thread.isMainThread { return 0..<0 }  // There, musl reports only the part that has been used so far.
    #endif
    let attributes = UnsafeMutablePointer<pthread_attr_t>.allocate(capacity: 1)
    defer { attributes.deallocate() }
    guard getAttributes(pthread_self(), attributes) == 0 else { return 0..<0 }
    var (bottom, size): (UnsafeMutableRawPointer?, Int) = (nil, 0)
    pthread_attr_getstack(attributes, &bottom, &size)
    pthread_attr_destroy(attributes)
    return UInt(bitPattern: bottom)..<UInt(bitPattern: bottom) + UInt(size)
  }
#else
  private func boundsOfThisStack() -> Range<UInt> { 0..<0 }
#endif
