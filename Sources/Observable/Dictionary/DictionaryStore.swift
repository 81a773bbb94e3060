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
  let subscribers: SubscriberList<Key, Value?, Changes>
  /// How many subscribers of every key there are. Without any, a write makes no array.
  @usableFromInline
  let everyKeyCount: Counter = Counter()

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
    subscribers = SubscriberList(backend: backend)
    super.init(backend: backend)
  }

  override var typeName: String { "ObservableDictionary" }

  override func makeCellUnderLock() -> Cell {
    moment = moment ?? Moment()
    return DictionaryCell(at: moment!)
  }

  override func closeTables() { subscribers.finish() }

  override func list(_ subscription: Subscription) { subscribers.list(subscription) }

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
    if contents.count > 2000 { subscribers.table.prefetch(key: key) }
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
      subscribers.table.send(change.newValue, key: change.key, prefetching: true)
    }
    if _slowPath(!gatherers.isEmpty) { callGatherers(of: Array(changes)) }
    if everyKeyCount.value.load(ordering: .relaxed) > 0 { subscribers.everyKey.send(Changes(Array(changes))) }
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
