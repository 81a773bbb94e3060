import Synchronization

/// The contents of an ``ObservableDictionary``, and the way of a change to its subscribers: first to those of each key, then
/// to those of several keys, to those of every key, and to derived values.
@usableFromInline
final class DictionaryStore<Key: Hashable & Sendable, Value: Sendable>: Store, @unchecked Sendable {
  @usableFromInline
  typealias Changes = DictionaryChanges<Key, Value>

  @usableFromInline
  final class Counter: Sendable {
    @usableFromInline
    let value: Atomic<Int> = Atomic(0)
  }

  @usableFromInline
  let subscribers: SubscriberList<Key, Value?, Changes>
  /// How many subscribers of every key there are. Without any, a write makes no array.
  @usableFromInline
  let everyKeyCount: Counter = Counter()
  let lazyStage: LazyReference<SourceStage> = LazyReference()

  // The lock guards these.
  @usableFromInline @exclusivity(unchecked)
  var contents: [Key: Value]
  @usableFromInline @exclusivity(unchecked)
  var leaves: DictionaryLeaves<Key, Value> = DictionaryLeaves()
  /// For each snapshot under way, what has changed since it began.
  @usableFromInline @exclusivity(unchecked)
  var undoLogs: [UndoLog] = []
  /// The keys that are being changed in place, with the new value of those whose change has ended inside another.
  @usableFromInline @exclusivity(unchecked)
  var keysInPlace: [(key: Key, new: Value??)] = []

  // Only jobs touch these.
  /// Which part of the present change is being sent.
  @usableFromInline @exclusivity(unchecked)
  var place: Int = 0
  /// The subscriptions to several keys that have gathered a part of it.
  @usableFromInline @exclusivity(unchecked)
  var gatherers: [Gatherer] = []

  init(_ contents: [Key: Value], backend: Backend) {
    self.contents = contents
    subscribers = SubscriberList(backend: backend)
    super.init()
  }

  deinit { endDerivedValues() }

  override var typeName: String { "ObservableDictionary" }

  override var identity: ObjectIdentity { subscribers.identity }

  /// It has no value. Its leaves hang from it.
  override func makeNode() -> Node { LeafNode<Void>(of: self) { _, _ in } }

  override func closeTables() { subscribers.finish() }

  // MARK: Reading

  @inlinable @inline(__always)
  func read<Result>(_ body: () -> Result) -> Result {
    lockForReading()
    defer { lock.unlock() }
    return body()
  }

  /// The dictionary as it was, told by what has changed since. A copy would cost a reader, or the next writer, linear time.
  @usableFromInline
  final class UndoLog {
    let count: Int
    @usableFromInline
    var log: ChangeLog<Key, Value> = ChangeLog()

    init(count: Int) { self.count = count }
  }

  /// The log is kept for as long as this is.
  final class Frozen {
    let undo: UndoLog
    private let store: DictionaryStore

    init(_ undo: UndoLog, of store: DictionaryStore) { (self.undo, self.store) = (undo, store) }

    deinit { store.lock.withLock { store.undoLogs.removeAll { $0 === undo } } }
  }

  override func freeze() -> AnyObject {
    undoLogs.append(UndoLog(count: contents.count))
    return Frozen(undoLogs.last!, of: self)
  }

  // MARK: Writing

  /// It need not wait for a change in place of other keys.
  @inlinable
  func write(_ new: Value?, at key: Key) {
    let writer = Writer.current
    lock.lock()
    if _slowPath(modifier != nil), keysInPlace.isEmpty || keysInPlace.contains(where: { $0.key == key }) {
      waitForModifier()
    }
    writeAndUnlock(new, at: key, by: writer)
  }

  @inlinable @inline(__always)
  func writeAndUnlock(_ new: Value?, at key: Key, by writer: Borrowed<Writer>) {
    let (old, storedKey) = storeUnderLock(new, at: key)
    guard old != nil || new != nil else { return lock.unlock() }
    // Each copy of a change would retain its three parts, so this way makes one only for those who need it.
    func whole() -> [Changes.Change] { [Changes.Change(key: key, oldValue: old, newValue: new)] }
    commitAndUnlock(whole, by: writer) {
      leaves.update(for: CollectionOfOne(Changes.Change(key: key, oldValue: old, newValue: new)), count: contents.count)
    } sendToKeys: {
      send(new, at: key, place: 0)
    }
    extendLifetime(old)  // Their deinits run with the lock free.
    extendLifetime(storedKey)
  }

  /// Returns the key's value, and what to give to ``endInPlace(_:at:_:)``. Changes in place may nest, as for a swap, and are
  /// then one change.
  @inlinable
  func beginInPlace(at key: Key) -> (value: Value?, place: Int, writer: Writer?) {
    lock.lock()
    defer { lock.unlock() }
    let writer = isInOwnChangeInPlace ? nil : beginInPlace()
    let value = keysInPlace.last { $0.key == key && $0.new != nil }?.new ?? contents[key]
    keysInPlace.append((key, nil))
    return (value, keysInPlace.count - 1, writer)
  }

  @inlinable
  func endInPlace(_ new: Value?, at place: Int, _ writer: Writer?) {
    lock.lock()
    keysInPlace[place].new = .some(new)
    guard let writer else { return lock.unlock() }
    endInPlace(writer)
    guard keysInPlace.count > 1 else {
      return writeAndUnlock(new, at: keysInPlace.removeLast().key, by: Writer.current)
    }
    var log = ChangeLog<Key, Value>()
    let edits = exchange(&keysInPlace, with: [])
    for (key, new) in edits { log.record(Changes.Change(key: key, oldValue: contents[key], newValue: new!)) }
    applyAndUnlock(log.changes, by: Writer.current)
    extendLifetime(edits)
  }

  @inlinable
  func applyAndUnlock(_ changes: Changes, by writer: Borrowed<Writer>) {
    let storedKeys = changes.compactMap { storeUnderLock($0.newValue, at: $0.key).removedKey }
    guard !changes.isEmpty else { return lock.unlock() }
    commitAndUnlock(
      { changes.changes }, by: writer, update: { leaves.update(for: changes, count: contents.count) },
      sendToKeys: { sendToKeys(changes.changes) })
    extendLifetime((changes, storedKeys))
  }

  @inlinable @inline(__always)
  func storeUnderLock(_ new: Value?, at key: Key) -> (old: Value?, removedKey: Key?) {
    if let new { return (contents.updateValue(new, forKey: key), nil) }
    guard let index = contents.index(forKey: key) else { return (nil, nil) }
    let removed = contents.remove(at: index)
    contents.shrinkIfSparse()
    return (removed.value, removed.key)
  }

  /// The caller keeps the changes until this has returned.
  @inlinable @inline(__always)
  func commitAndUnlock(
    _ changes: () -> [Changes.Change], by writer: Borrowed<Writer>, update: () -> DictionaryLeaves<Key, Value>.Update,
    sendToKeys: () -> Void
  ) {
    if _slowPath(!undoLogs.isEmpty) { noteInUndoLogs(changes()) }
    publishAndUnlock(by: writer, hasSubscribers: subscribers.table.wasEverUsed || subscribers.everyKey.wasEverUsed) {
      update().apply(in: $0)
    } send: {
      sendToKeys()
      sendToOthers(changes)
    } later: {
      queued(changes(), isFollowed: $0)
    }
  }

  @inlinable @inline(never)
  func queued(_ changes: [Changes.Change], isFollowed: Bool) -> QueuedChange {
    let update = isFollowed ? leaves.update(for: changes, count: contents.count) : nil
    return QueuedChange(leaves: update?.nodes ?? []) {
      update!.apply(in: $0)
      extendLifetime(changes)
    } send: {
      self.sendToKeys(changes)
      self.sendToOthers { changes }
    }
  }

  @usableFromInline
  func noteInUndoLogs(_ changes: [Changes.Change]) {
    for undo in undoLogs {
      for change in changes where undo.log[change.key] == nil {
        undo.log.record(Changes.Change(key: change.key, oldValue: change.oldValue, newValue: nil))
      }
    }
  }

  @inlinable @inline(__always)
  func send(_ value: Value?, at key: Key, place: Int) {
    self.place = place
    subscribers.table.send(value, key: key)
  }

  @inlinable
  func sendToKeys(_ changes: [Changes.Change]) {
    for (place, change) in changes.enumerated() { send(change.newValue, at: change.key, place: place) }
  }

  @inlinable @inline(__always)
  func sendToOthers(_ changes: () -> [Changes.Change]) {
    if _slowPath(!gatherers.isEmpty) { callGatherers(of: changes()) }
    if everyKeyCount.value.load(ordering: .relaxed) > 0 { subscribers.everyKey.send(Changes(changes())) }
  }

  /// In the order in which they were added.
  @usableFromInline
  func callGatherers(of changes: [Changes.Change]) {
    for gatherer in exchange(&gatherers, with: []).sorted(by: { $0.registration!.serial < $1.registration!.serial }) {
      gatherer.call(with: Changes(exchange(&gatherer.places, with: []).map { changes[$0] }))
    }
  }

  /// One subscription to several keys, which gathers its keys' parts of a change. Only jobs touch it.
  @usableFromInline
  final class Gatherer {
    /// Where those are in the change.
    var places: [Int] = []
    /// While it is present, a registration passes it on.
    var whole: Changes?
    /// Its first registration. That is cancelled first, so a change that is gathered only in part is not passed on.
    var registration: (any Registration)?

    func call(with changes: Changes) {
      whole = changes
      registration?.send(Value?.none)
      whole = nil
    }
  }
}
