import Synchronization

#if CK_BACKEND
  import CObserverCore
#endif

/// The keyed observer table behind every family. Any thread may use it, from a callback too.
///
/// It lives inside its source, and makes its backend's table with the first observer. Releasing it closes that.
@usableFromInline
struct ObserverTable<Message>: ~Copyable, @unchecked Sendable {
  #if CK_BACKEND
    @usableFromInline
    let ckStorage: Atomic<UnsafeMutablePointer<oc_table>?> = Atomic(nil)
    private let backend: Backend
  #endif

  private let dispatchStorage: LazyReference<DispatchTable> = LazyReference()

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

  #if CK_BACKEND
    @inlinable @inline(__always)
    var ckTable: CKTable? {
      guard let pointer = ckStorage.load(ordering: .acquiring) else { return nil }
      return CKTable(pointer)
    }
  #endif

  @usableFromInline
  var dispatchTable: DispatchTable? { dispatchStorage.value }

  private func made() -> any TableBackend {
    if let existing { return existing }
    #if CK_BACKEND
      if backend == .concurrencyKit {
        let new = CKTable()
        let rival = ckStorage.compareExchange(expected: nil, desired: new.pointer, ordering: .acquiringAndReleasing)
        guard let winner = rival.original else { return new }
        new.destroy()
        return CKTable(winner)
      }
    #endif
    return dispatchStorage.value(orMake: DispatchTable.init)
  }

  /// Returns `nil` if the entry is unique or the table is closed.
  @discardableResult
  func add<Key>(_ entry: Entry<Message>, at key: TableKey<Key> = TableKey<Never>.unkeyed) -> (any Registration)? {
    made().add(entry, at: key)
  }

  func remove<Key>(_ owner: AnyObject, at key: TableKey<Key> = TableKey<Never>.unkeyed, leavingGap: Bool = false) {
    existing?.remove(owner, at: key, leavingGap: leavingGap)
  }

  func removeFromAllKeys(_ owner: AnyObject) { existing?.removeFromAllKeys(owner) }

  func count<Key>(at key: TableKey<Key> = TableKey<Never>.unkeyed) -> Int { existing?.count(at: key) ?? 0 }

  var keyCount: Int { existing?.keyCount ?? 0 }

  func close() { made().close() }

  /// Calls the stored handlers under a key, in order.
  @inlinable @inline(__always)
  func send<Key>(_ message: Message, at key: TableKey<Key> = TableKey<Never>.unkeyed) {
    #if CK_BACKEND
      if let ckTable { return ckTable.send(message, at: key) }
    #endif
    dispatchTable?.send(message, at: key)
  }

  /// Calls the sender's closure with each owner under a key that is a `Target`, in order.
  ///
  /// Only an owner with a courier needs a closure that escapes, so that one is asked for when it is needed.
  @inlinable @inline(__always)
  func forEachOwner<Key, Target>(at key: TableKey<Key>, now: (Target) -> Void, later: () -> (Target) -> Void) {
    #if CK_BACKEND
      if let ckTable { return ckTable.forEachOwner(at: key, now: now, later: later) }
    #endif
    dispatchTable?.forEachOwner(at: key, now: now, later: later)
  }
}
