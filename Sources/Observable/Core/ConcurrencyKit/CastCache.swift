#if CK_BACKEND
  import CObserverCore

  /// `object as? Target`, worked out once for each class.
  ///
  /// A successful cast to a class or an existential gives a value whose first word is the object, and whose other
  /// words depend on its class alone. Those words are remembered. Every other outcome is asked again each time: a
  /// failure may be an isolated conformance seen from elsewhere, or be mended by a library that loads later.
  @usableFromInline
  struct CastCache<Target> {
    /// Naming a type may be a call, so a walk does it once.
    @usableFromInline
    let target: UnsafeRawPointer

    @inlinable @inline(__always)
    init() { target = unsafeBitCast(Target.self, to: UnsafeRawPointer.self) }

    /// Takes over one strong count of the object.
    @inlinable @inline(__always)
    func cast(consuming object: UnsafeMutableRawPointer) -> Target? {
      guard let memo = oc_memo_find(oc_class_of(object), target), memo.pointee.holds else {
        return castSlowly(consuming: object)
      }
      return withUnsafeTemporaryAllocation(of: Target.self, capacity: 1) { buffer in
        let value = buffer.baseAddress.unsafelyUnwrapped
        UnsafeMutableRawPointer(value).copyMemory(from: oc_memo_words(memo), byteCount: MemoryLayout<Target>.size)
        UnsafeMutableRawPointer(value).storeBytes(of: object, as: UnsafeMutableRawPointer.self)
        return value.move()
      }
    }

    @usableFromInline @inline(never)
    func castSlowly(consuming pointer: UnsafeMutableRawPointer) -> Target? {
      let object = Unmanaged<AnyObject>.fromOpaque(pointer).takeRetainedValue()
      if oc_memo_find(oc_class_of(pointer), target) == nil { learn(from: object, at: pointer) }
      return castAtRunTime(object, to: Target.self)
    }

    private func learn(from object: AnyObject, at pointer: UnsafeMutableRawPointer) {
      let value = UnsafeMutablePointer<Target>.allocate(capacity: 1)
      defer { value.deallocate() }
      // How the runtime's box for a value type casts depends on what is in it.
      let isBox = _typeName(type(of: object), qualified: false) == "__SwiftValue"
      let didCast = !isBox && oc_type_holds_reference(target) && oc_cast_without_isolation(value, pointer, target)
      let isReusable = didCast && UnsafeRawPointer(value).load(as: UnsafeMutableRawPointer?.self) == pointer
      oc_memo_add(oc_class_of(pointer), target, isReusable, value, isReusable ? MemoryLayout<Target>.size : 0)
      if didCast { value.deinitialize(count: 1) }
    }
  }
#endif
