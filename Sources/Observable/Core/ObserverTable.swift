/// The keyed observer table behind every family. Any thread may use it, from a callback too.
///
/// It lives inside its source, and allocates nothing until the first observer. Releasing it closes it.
@usableFromInline
struct ObserverTable<Message>: ~Copyable, Sendable {
  @usableFromInline
  let storage: TableStorage

  init(backend: Backend) { storage = TableStorage(backend: backend) }

  /// The rarer operations are asked of this directly. It is absent until something has been added.
  var existing: (any TableBackend)? { storage.existing }

  /// Returns `nil` if the entry is unique or the table is closed.
  @inlinable @inline(__always) @discardableResult
  func add<Key>(_ entry: Entry<Message>, at key: TableKey<Key> = TableKey<Never>.unkeyed) -> (any Registration)? {
    storage.add(entry.untyped, at: storage.untyped(key))
  }

  @inlinable @inline(__always)
  func remove<Key>(_ owner: AnyObject, at key: TableKey<Key> = TableKey<Never>.unkeyed, leavingGap: Bool = false) {
    storage.remove(owner, at: storage.untyped(key), leavingGap: leavingGap)
  }

  func removeFromAllKeys(_ owner: AnyObject) { existing?.removeFromAllKeys(owner) }

  func removeAll() { existing?.removeAll() }

  func count<Key>(at key: TableKey<Key> = TableKey<Never>.unkeyed) -> Int {
    existing?.count(at: storage.untyped(key)) ?? 0
  }

  var keyCount: Int { existing?.keyCount ?? 0 }

  func close() { storage.made().close() }

  /// Calls the stored handlers under a key, in order.
  @inlinable @inline(__always)
  func send<Key>(_ message: Message, at key: TableKey<Key> = TableKey<Never>.unkeyed) {
    #if CK_BACKEND
      if let ckTable = storage.ckTable { return ckTable.send(message, at: key) }
    #endif
    storage.dispatchTable?.send(message, at: key)
  }

  /// Calls the sender's closure with each owner under a key that is a `Target`, in order.
  ///
  /// Only an owner with a courier needs a closure that escapes, so that one is asked for when it is needed.
  @inlinable @inline(__always)
  func forEachOwner<Key, Target>(at key: TableKey<Key>, now: (Target) -> Void, later: () -> (Target) -> Void) {
    #if CK_BACKEND
      if let ckTable = storage.ckTable { return ckTable.forEachOwner(at: key, now: now, later: later) }
    #endif
    storage.dispatchTable?.forEachOwner(at: key, now: now, later: later)
  }
}
