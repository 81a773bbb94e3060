#if CK_BACKEND
  import CObserverCore

  /// `object as? Target`, worked out once for each class.
  ///
  /// A successful cast to a class or an existential gives a value whose first word is the object, and whose other
  /// words depend on its class alone. Those words are remembered. A failure is remembered only by its cause, since it
  /// may be an isolated conformance seen from elsewhere, or be mended by a library that loads later.
  @usableFromInline
  struct CastCache<Target> {
    @usableFromInline
    enum Fact: UInt8 {
      /// The memo holds the words.
      case succeeds
      /// The memo holds a protocol that the class lacked. Asking the runtime about that one is far cheaper than a cast.
      case lacksProtocol
      case isOfAnotherClass
      case mustBeAsked
    }

    /// Naming a type may be a call, so a walk does it once.
    @usableFromInline
    let target: UnsafeRawPointer

    @inlinable @inline(__always)
    init() { target = unsafeBitCast(Target.self, to: UnsafeRawPointer.self) }

    /// Reads only the object's class, so it need not be alive.
    @inlinable @inline(__always)
    func memo(for object: UnsafeMutableRawPointer) -> UnsafeMutablePointer<oc_memo>? {
      oc_memo_find(oc_class_of(object), target)
    }

    @inlinable @inline(__always)
    func succeeds(_ memo: UnsafeMutablePointer<oc_memo>?) -> Bool { memo?.pointee.fact == Fact.succeeds.rawValue }

    @inlinable @inline(__always)
    func isCertainToFail(_ memo: UnsafeMutablePointer<oc_memo>?) -> Bool {
      guard let memo, memo.pointee.fact == Fact.lacksProtocol.rawValue else {
        return memo?.pointee.fact == Fact.isOfAnotherClass.rawValue
      }
      return swift_conformsToProtocol(memo.pointee.first, oc_memo_words(memo).load(as: UnsafeRawPointer.self)) == nil
    }

    /// For a cast that succeeds. Takes over one strong count of the object.
    @inlinable @inline(__always)
    func rebuild(consuming object: UnsafeMutableRawPointer, _ memo: UnsafeMutablePointer<oc_memo>) -> Target {
      withUnsafeTemporaryAllocation(of: Target.self, capacity: 1) { buffer in
        let value = buffer.baseAddress.unsafelyUnwrapped
        UnsafeMutableRawPointer(value).copyMemory(from: oc_memo_words(memo), byteCount: MemoryLayout<Target>.size)
        UnsafeMutableRawPointer(value).storeBytes(of: object, as: UnsafeMutableRawPointer.self)
        return value.move()
      }
    }

    @usableFromInline @inline(never)
    func castSlowly(consuming pointer: UnsafeMutableRawPointer, isFirst: Bool) -> Target? {
      let object = Unmanaged<AnyObject>.fromOpaque(pointer).takeRetainedValue()
      if isFirst { learn(from: object, at: pointer) }
      return castAtRunTime(object, to: Target.self)
    }

    private func learn(from object: AnyObject, at pointer: UnsafeMutableRawPointer) {
      func remember(_ fact: Fact, _ bytes: UnsafeRawPointer? = nil, count: Int = 0) {
        oc_memo_add(oc_class_of(pointer), target, fact.rawValue, bytes, count)
      }
      // How the runtime's box for a value type casts depends on what is in it.
      guard oc_type_holds_reference(target), _typeName(type(of: object), qualified: false) != "__SwiftValue" else {
        return remember(.mustBeAsked)
      }
      let value = UnsafeMutablePointer<Target>.allocate(capacity: 1)
      defer { value.deallocate() }
      if oc_cast_without_isolation(value, pointer, target) {
        defer { value.deinitialize(count: 1) }
        let isTheObject = UnsafeRawPointer(value).load(as: UnsafeMutableRawPointer?.self) == pointer
        return isTheObject ? remember(.succeeds, value, count: MemoryLayout<Target>.size) : remember(.mustBeAsked)
      }
      guard let missing = oc_missing_protocol(pointer, target) else {
        return remember(oc_kind_of(target) == OC_KIND_CLASS ? .isOfAnotherClass : .mustBeAsked)
      }
      return withUnsafeBytes(of: missing) { remember(.lacksProtocol, $0.baseAddress, count: $0.count) }
    }
  }
#endif
