/// `object as? Target`, as fast as this build can tell.
@inlinable
func cast<Target>(_ object: AnyObject, to _: Target.Type) -> Target? {
  #if CK_BACKEND
    let (cache, address) = (CastCache<Target>(), Unmanaged.passRetained(object).toOpaque())
    let memo = cache.memo(for: address)
    if cache.succeeds(memo) { return cache.rebuild(consuming: address, memo!) }
    return cache.castSlowly(consuming: address, isFirst: memo == nil)
  #else
    castAtRunTime(object, to: Target.self)
  #endif
}

/// `object as? Target`, always decided by the runtime.
///
/// Once the optimiser of Swift 6.3 knows `Target`, it asks only whether the class conforms, and so lets a main-actor
/// conformance through on any thread. This function must therefore never be specialised.
@usableFromInline @inline(never) @_semantics("optimize.sil.specialize.generic.never")
func castAtRunTime<Target>(_ object: consuming AnyObject, to _: Target.Type) -> Target? { (consume object) as? Target }
