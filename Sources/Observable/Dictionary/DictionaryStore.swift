import Synchronization

/// The contents of an ``ObservableDictionary``, and the way of a change to its subscribers: first to derived values, then
/// to those of each key, to those of several keys, and to those of every key.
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
  let byKey: Subscribers<Value?>
  @usableFromInline
  let everyKey: Subscribers<Changes>
  /// How many subscribers that has. Without any, a write makes no array.
  @usableFromInline
  let everyKeyCount: Counter = Counter()
  let lazyDemand: LazyReference<Demand<Key>> = LazyReference()
  private let derivedHandlers: LazyReference<Roster> = LazyReference()

  // The lock guards these.
  @usableFromInline @exclusivity(unchecked)
  var contents: [Key: Value]
  /// The present one, while a derived value may hold it.
  @usableFromInline @exclusivity(unchecked)
  var moment: Moment<Key, Value>?

  // Only jobs touch these.
  /// Which part of the present change is being sent.
  @usableFromInline @exclusivity(unchecked)
  var place: Int = 0
  /// The subscriptions to several keys that have gathered a part of it.
  @usableFromInline @exclusivity(unchecked)
  var gatherers: [Gatherer] = []

  init(_ contents: [Key: Value], backend: Backend) {
    self.contents = contents
    byKey = Subscribers(backend: backend)
    everyKey = Subscribers(backend: backend)
    super.init(backend: backend)
  }

  override var typeName: String { "ObservableDictionary" }

  override func makeCellUnderLock() -> Cell {
    moment = moment ?? Moment()
    return DictionaryCell(at: moment!)
  }

  override func closeTables() {
    byKey.table.close()
    everyKey.table.close()
  }

  override var rosterOfDerived: Roster? { derivedHandlers.value(orMake: Roster.init) }

  // MARK: Reading

  @inlinable @inline(__always)
  func read<Result>(_ body: () -> Result) -> Result {
    lockForReading()
    defer { lock.unlock() }
    return body()
  }

  @inlinable
  func read(at key: Key) -> Value? { read { contents[key] } }

  /// It shares no storage, so the next write need not copy.
  @inlinable
  func copyUnderLock() -> [Key: Value] { contents.mapValues { $0 } }

  // MARK: Writing

  @inlinable
  func write(_ new: Value?, at key: Key) {
    let writer = Writer.current
    lockForWriting()
    // It speeds up `dictionary-write-1` in the benchmark. A small table is in the cache anyway.
    if contents.count > 2000 { byKey.table.prefetch(key: key) }
    let (old, storedKey) = storeUnderLock(new, at: key)
    guard old != nil || new != nil else { return lock.unlock() }
    let change = Changes.Change(key: key, oldValue: old, newValue: new)
    defer { extendLifetime((change, storedKey)) }  // Their deinits run with the lock free.
    guard moment == nil else { return commitAndUnlock(Changes([change]), by: writer) }
    publishAndUnlock(by: writer) {
      send(CollectionOfOne(change))
    } later: {
      { self.send(CollectionOfOne(change)) }
    }
  }

  @inlinable
  func modify<Result>(_ body: (inout ObservableDictionary<Key, Value>.Editor) throws -> Result) rethrows -> Result {
    let writer = Writer.current
    var editor = ObservableDictionary.Editor(self, count: beginModifying(by: writer) { contents.count })
    var changes = Changes([])
    defer {
      endModifyingAndLock(by: writer)
      let storedKeys = changes.compactMap { storeUnderLock($0.newValue, at: $0.key).removedKey }
      if changes.isEmpty { lock.unlock() } else { commitAndUnlock(changes, by: writer) }
      extendLifetime((editor, changes, storedKeys))
    }
    let result = try body(&editor)
    guard editor.store === self else { fatalError("Observable: an Editor was replaced with another dictionary's") }
    changes = editor.log.changes
    return result
  }

  @inlinable @inline(__always)
  func storeUnderLock(_ new: Value?, at key: Key) -> (old: Value?, removedKey: Key?) {
    if let new { return (contents.updateValue(new, forKey: key), nil) }
    guard let index = contents.index(forKey: key) else { return (nil, nil) }
    let removed = contents.remove(at: index)
    contents.shrinkIfSparse()
    return (removed.value, removed.key)
  }

  @inlinable
  func commitAndUnlock(_ changes: Changes, by writer: Borrowed<Writer>) {
    let (version, feed, moments) = (countChange(), feed, advanceMomentUnderLock(by: changes))
    func sendAll() {
      if let feed { send(changes, version: version, to: feed, reaching: moments.new!) }
      send(changes.changes)
    }
    publishAndUnlock(by: writer, now: sendAll) { { sendAll() } }
    extendLifetime(moments)
  }

  @inlinable @inline(__always)
  func send(_ changes: some Collection<Changes.Change>) {
    for (index, change) in changes.enumerated() {
      place = index
      byKey.table.send(change.newValue, key: change.key, prefetching: true)
    }
    if _slowPath(!gatherers.isEmpty) { callGatherers(of: Array(changes)) }
    if everyKeyCount.value.load(ordering: .relaxed) > 0 { everyKey.table.send(Changes(Array(changes))) }
  }

  // MARK: Ending and waiting

  func unsubscribe(_ ownerOrToken: AnyObject) {
    unsubscribeFromDerived(ownerOrToken)
    byKey.unsubscribe(ownerOrToken)
    everyKey.unsubscribe(ownerOrToken)
    lazyDemand.value?.subscribers.unsubscribe(ownerOrToken)
  }

  nonisolated(nonsending) func waitForHandlers(isCancellable: Bool) async -> Bool {
    await Wait.forHandlers(isCancellable: isCancellable) { hold in
      let (hold, feed) = (Unchecked(hold), lock.withLock { self.feed })
      holdDuringBacklog(Finally { if let feed { Graph.hold(hold.value, at: feed.cell) } else { extendLifetime(hold) } })
    } goals: { [self] in
      [byKey.goals, everyKey.goals, rosterOfDerived!.goals]
    }
  }
}
