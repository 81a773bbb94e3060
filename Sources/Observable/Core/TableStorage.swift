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

  private let dispatchReference: LazyReference<DispatchTable> = LazyReference()

  @usableFromInline
  var dispatchTable: DispatchTable? { dispatchReference.value }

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

  /// The backend's table, if anything was ever added.
  var existing: (any TableBackend)? {
    #if CK_BACKEND
      if let ckTable { return ckTable }
    #endif
    return dispatchTable
  }

  func made() -> any TableBackend {
    if let existing { return existing }
    #if CK_BACKEND
      if backend == .concurrencyKit {
        let new = CKTable()
        let rival = ckPointer.compareExchange(expected: nil, desired: new.pointer, ordering: .acquiringAndReleasing)
        guard let winner = rival.original else { return new }
        new.destroy()
        return CKTable(winner)
      }
    #endif
    return dispatchReference.value(orMake: DispatchTable.init)
  }

  @inlinable @inline(__always)
  func untyped<Key>(_ key: TableKey<Key>) -> UntypedKey? {
    #if CK_BACKEND
      if backend == .concurrencyKit { return CKTable.untyped(key) }
    #endif
    return DispatchTable.untyped(key)
  }

  @usableFromInline
  func add(_ entry: UntypedEntry, at key: UntypedKey?) -> (any Registration)? { made().add(entry, at: key) }

  @usableFromInline
  func remove(_ owner: AnyObject, at key: UntypedKey?, leavingGap: Bool) {
    existing?.remove(owner, at: key, leavingGap: leavingGap)
  }
}
