/// The keyed observer table behind every family. Any thread may use it, from a handler too.
///
/// It calls every handler at once and every time; all else is built on that. It lives inside its source, and allocates
/// nothing until the first observer. Releasing it closes it. ``TableBackend`` says what each operation does.
@usableFromInline
struct ObserverTable<Message>: ~Copyable, Sendable {
  @usableFromInline
  let storage: TableStorage

  init(backend: Backend) { storage = TableStorage(backend: backend) }

  @inlinable @inline(__always)
  var wasEverUsed: Bool { storage.isMade }

  @inlinable @inline(__always) @discardableResult
  func add<Key>(_ entry: Entry<Message>, at key: TableKey<Key> = TableKey<Never>.unkeyed) -> Handle {
    entry.lend { storage.add($0, at: storage.untyped(key, isKept: true)) }
  }

  @inlinable @inline(__always)
  func addUnique<Key>(_ entry: Entry<Message>, at key: TableKey<Key> = TableKey<Never>.unkeyed) -> AnyObject? {
    entry.lend { storage.addUnique($0, at: storage.untyped(key)) }
  }

  @inlinable @inline(__always) @discardableResult
  func remove<Key>(_ owner: AnyObject, at key: TableKey<Key>) -> [AnyObject] {
    wasEverUsed ? storage.remove(owner, at: storage.untyped(key)) : []
  }

  @discardableResult
  func remove(_ selection: Selection) -> [AnyObject] { storage.existing?.remove(selection) ?? [] }

  /// Oldest first.
  func rows(_ selection: Selection = Selection()) -> [Row] {
    storage.existing?.rows(selection).sorted { $0.registration.serial < $1.registration.serial } ?? []
  }

  func rows<Key>(of owner: AnyObject, at key: TableKey<Key>) -> [Row] {
    withExtendedLifetime(owner) { rows(Selection(scope: .key(storage.untyped(key)), owner: owner)) }
  }

  func attachments(_ selection: Selection) -> [AnyObject] { storage.existing?.attachments(selection) ?? [] }

  var liveRows: [Row] {
    _ = counts()
    return rows()
  }

  func holds(_ registration: any Registration) -> Bool { registration.tableIdentity == storage.existing?.identity }

  func count<Key>(at key: TableKey<Key> = TableKey<Never>.unkeyed) -> Int {
    storage.existing?.count(at: storage.untyped(key)) ?? 0
  }

  func counts() -> TableCounts { storage.existing?.counts() ?? TableCounts() }

  func end(key: some Hashable) {
    if let key = storage.untyped(.exact(key)) { storage.existing?.end(at: key) }
  }

  func close() { storage.close() }

  func holdDuringWalks(_ object: AnyObject) { storage.existing?.holdDuringWalks(object) }

  func watch(_ watcher: any KeyWatcher) { storage.withTable { $0.watch(watcher) } }

  /// Calls the unkeyed handlers, in order.
  @inlinable @inline(__always)
  func send(_ message: Message) {
    #if CK_BACKEND
      if let table = storage.ckTable { return table.send(message, in: table.beginWalk(at: TableKey<Never>.unkeyed)) }
    #endif
    storage.withDispatchTable { $0.send(message, at: TableKey<Never>.unkeyed) }
  }

  /// Calls the handlers of an exact key, in order. It takes no ``TableKey``, which would retain the key several times.
  @inlinable @inline(__always)
  func send(_ message: Message, key: some Hashable) {
    #if CK_BACKEND
      if let table = storage.ckTable { return table.send(message, key: key) }
    #endif
    storage.withDispatchTable { $0.send(message, at: .exact(key)) }
  }

  /// Calls the unkeyed handlers after `first`, which runs once the notification has begun: it can neither add to those
  /// that are called, nor take the message from them by closing the table.
  @inlinable @inline(__always)
  func send(_ message: Message, after first: () -> Void) {
    #if CK_BACKEND
      if let table = storage.ckTable {
        let walk = table.beginWalk(at: TableKey<Never>.unkeyed)
        first()
        return table.send(message, in: walk)
      }
    #endif
    if let table = storage.dispatchTable { table.send(message, after: first) } else { first() }
  }

  /// Calls the sender's closure with each owner under a key that is a `Target`, in order.
  ///
  /// An attachment is offered to `divert` first, which returns whether it has taken the call. So is an owner whose
  /// conformance is isolated to the main actor, to `divertsToMainActor`.
  @inlinable @inline(__always)
  func forEachOwner<Key, Target>(
    at key: TableKey<Key>, _ body: (Target) -> Void, divert: (AnyObject) -> Bool,
    divertsToMainActor: (_ owner: AnyObject, _ castsHere: Bool, any Registration) -> Bool
  ) {
    #if CK_BACKEND
      if let ckTable = storage.ckTable {
        return ckTable.forEachOwner(at: key, body, divert: divert, divertsToMainActor: divertsToMainActor)
      }
    #endif
    // A closure here would be too large to inline. It would capture the caller's, which would then need an allocation.
    storage.dispatchTable?.forEachOwner(at: key, body, divert: divert, divertsToMainActor: divertsToMainActor)
  }
}
