#if CK_BACKEND
  import CObserverCore
#endif

/// `object as? Target`, worked out once for each class.
///
/// A successful cast to a class or an existential gives a value whose first word is the object, and whose other
/// words depend on its class alone. Those words are remembered. A failure is remembered only by its cause, since it
/// may be an isolated conformance seen from elsewhere, or be mended by a library that loads later.
@usableFromInline
struct CastCache<Target> {
  // Fetching either may be a call, so a walk does it once.
  @usableFromInline
  let target: ObjectIdentifier
  @usableFromInline
  let memos: Memo.Table

  @inlinable @inline(__always)
  init() { (target, memos) = (ObjectIdentifier(Target.self), Memo.Table.all) }

  /// - Parameter divertsToMainActor: Is asked if the conformance is isolated to the main actor, and is told whether the cast
  ///   has succeeded here. If it returns `true`, the result is `nil`.
  @inlinable @inline(__always)
  func cast(_ object: consuming AnyObject, divertsToMainActor: (AnyObject, Bool) -> Bool = { _, _ in false }) -> Target?
  {
    let memo = memo(for: ObjectIdentifier(type(of: object)))
    if _fastPath(succeeds(memo)) {
      return rebuild(consuming: Unmanaged.passRetained(consume object).toOpaque(), memo.unsafelyUnwrapped)
    }
    return isCertainToFail(memo) ? nil : castSlowly(object, memo, divertsToMainActor: divertsToMainActor)
  }

  @inlinable @inline(__always)
  func memo(for class: ObjectIdentifier) -> UnsafePointer<Memo>? { memos.find(`class`, target) }

  @inlinable @inline(__always)
  func succeeds(_ memo: UnsafePointer<Memo>?) -> Bool { memo?.pointee.fact == .succeeds }

  @inlinable @inline(__always)
  func isCertainToFail(_ memo: UnsafePointer<Memo>?) -> Bool {
    #if CK_BACKEND
      if let memo, memo.pointee.fact == .lacksProtocol {
        let missing = UnsafeRawPointer(memo + 1).load(as: UnsafeRawPointer.self)
        return swift_conformsToProtocol(UnsafeRawPointer(memo.pointee.first), missing) == nil
      }
    #endif
    return memo?.pointee.fact == .isOfAnotherClass
  }

  /// For a cast that succeeds. Takes over one strong count of the object.
  @inlinable @inline(__always)
  func rebuild(consuming object: UnsafeMutableRawPointer, _ memo: UnsafePointer<Memo>) -> Target {
    withUnsafeTemporaryAllocation(of: Target.self, capacity: 1) { buffer in
      let value = buffer.baseAddress.unsafelyUnwrapped
      UnsafeMutableRawPointer(value).copyMemory(from: memo + 1, byteCount: MemoryLayout<Target>.size)
      UnsafeMutableRawPointer(value).storeBytes(of: object, as: UnsafeMutableRawPointer.self)
      return value.move()
    }
  }

  /// The same, but the count stays the caller's.
  @inlinable @inline(__always)
  func lend(_ object: UnsafeMutableRawPointer, _ memo: UnsafePointer<Memo>, to body: (Target) -> Void) {
    let target = rebuild(consuming: object, memo)
    body(target)
    // Nothing destroys what is left in this buffer.
    withUnsafeTemporaryAllocation(of: Target.self, capacity: 1) {
      $0.baseAddress.unsafelyUnwrapped.initialize(to: target)
    }
  }

  /// For a cast that the memo does not decide.
  @inlinable @inline(__always)
  func castSlowly(
    _ object: consuming AnyObject, _ memo: UnsafePointer<Memo>?, divertsToMainActor: (AnyObject, Bool) -> Bool
  )
    -> Target?
  {
    guard fact(about: object, memo) == .needsMainActor else { return castAtRunTime(object, to: Target.self) }
    let target = castAtRunTime(copy object, to: Target.self)
    return divertsToMainActor(object, target != nil) ? nil : target
  }

  /// A protocol that was lacking has come with a library that was loaded since, so that is learnt anew.
  @usableFromInline @inline(never)
  func fact(about object: AnyObject, _ memo: UnsafePointer<Memo>?) -> Memo.Fact {
    if let fact = memo?.pointee.fact, fact != .lacksProtocol { return fact }
    let address = Unmanaged.passUnretained(object).toOpaque()
    func remember(_ fact: Memo.Fact, _ bytes: UnsafeRawBufferPointer? = nil) -> Memo.Fact {
      memos.add(ObjectIdentifier(type(of: object)), target, fact: fact, bytes: bytes)
      return fact
    }
    guard castDependsOnClassAlone(object, to: Target.self) else { return remember(.mustBeAsked) }
    let kind = TypeKind(of: Target.self)
    if let result = castAtRunTime(object, to: Target.self),
      kind == .class || castsOnAnyExecutor(object, to: Target.self)
    {
      return withUnsafeBytes(of: result) { bytes in
        let isTheObject = kind != .other && bytes.load(as: UnsafeMutableRawPointer?.self) == address
        return isTheObject ? remember(.succeeds, bytes) : remember(.mustBeAsked)
      }
    }
    #if CK_BACKEND
      if let missing = oc_missing_protocol(address, UnsafeRawPointer(target)) {
        return withUnsafeBytes(of: missing) { remember(.lacksProtocol, $0) }
      }
    #endif
    if kind == .class { return remember(.isOfAnotherClass) }
    return remember(castsOnMainActor(object, to: Target.self) ? .needsMainActor : .mustBeAsked)
  }
}
