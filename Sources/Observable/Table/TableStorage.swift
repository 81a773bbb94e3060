import Synchronization

#if CK_BACKEND
  import CObserverCore
#endif

/// Owns one backend's table: makes it with the first observer, and closes it when released.
@usableFromInline
struct TableStorage: ~Copyable, @unchecked Sendable {
  #if CK_BACKEND
    @usableFromInline
    let backend: Backend
    @usableFromInline
    let ckPointer: Atomic<UnsafeMutablePointer<oc_table>?> = Atomic(nil)

    @inlinable @inline(__always)
    var ckTable: CKTable? {
      guard let pointer = ckPointer.load(ordering: .acquiring) else { return nil }
      return CKTable(pointer)
    }
  #endif

  @usableFromInline
  let dispatchReference: LazyReference<DispatchTable> = LazyReference()

  @inlinable @inline(__always)
  var dispatchTable: DispatchTable? { dispatchReference.value }

  /// Lends the table, if there is one, without retaining it.
  @inlinable @inline(__always)
  func withDispatchTable(_ body: (DispatchTable) -> Void) {
    // `withValue` would wrap `body` in a thunk, which the optimiser does not see through.
    dispatchReference.storage.load(ordering: .acquiring)?._withUnsafeGuaranteedRef(body)
  }

  init(backend: Backend) {
    #if CK_BACKEND
      self.backend = backend
    #endif
  }

  deinit {
    #if CK_BACKEND
      ckTable?.destroy()
    #endif
    dispatchTable?.close()
  }

  @inlinable @inline(__always)
  var isMade: Bool {
    #if CK_BACKEND
      if ckTable != nil { return true }
    #endif
    return dispatchReference.isMade
  }

  /// The backend's table, if anything was ever added.
  var existing: (any TableBackend)? {
    #if CK_BACKEND
      if let ckTable { return ckTable }
    #endif
    return dispatchTable
  }

  /// Makes the table if there is none. Once this is inlined, each backend is called directly.
  @inline(__always)
  func withTable<Result: ~Copyable>(_ body: (any TableBackend) -> Result) -> Result {
    #if CK_BACKEND
      if backend == .concurrencyKit { return body(ckTable ?? makeCKTable()) }
    #endif
    return body(dispatchReference.value(orMake: DispatchTable.init))
  }

  /// Closing releases handlers, which may close other tables. So it spares the stack the frames of `withTable`.
  func close() {
    #if CK_BACKEND
      if backend == .concurrencyKit { return oc_table_close((ckTable ?? makeCKTable()).pointer) }
    #endif
    dispatchReference.value(orMake: DispatchTable.init).close()
  }

  #if CK_BACKEND
    private func makeCKTable() -> CKTable {
      let new = CKTable()
      let rival = ckPointer.compareExchange(expected: nil, desired: new.pointer, ordering: .acquiringAndReleasing)
      guard let winner = rival.original else { return new }
      new.destroy()
      return CKTable(winner)
    }
  #endif

  /// A key that `isKept` can be read back from the table, if it is exact.
  @inlinable @inline(__always)
  func untyped<Key>(_ key: TableKey<Key>, isKept: Bool = false) -> UntypedKey? {
    #if CK_BACKEND
      if backend == .concurrencyKit { return CKTable.untyped(key, isKept: isKept) }
    #endif
    return DispatchTable.untyped(key)
  }

  @usableFromInline
  func add(_ entry: LentEntry, at key: UntypedKey?) -> Handle { withTable { $0.add(entry, at: key) } }

  @usableFromInline
  func addUnique(_ entry: LentEntry, at key: UntypedKey?) -> AnyObject? { withTable { $0.addUnique(entry, at: key) } }

  @usableFromInline
  func remove(_ owner: AnyObject, at key: UntypedKey?) -> [AnyObject] {
    defer { extendLifetime(owner) }
    return withTable { $0.remove(Selection(scope: .key(key), owner: owner)) }
  }
}
