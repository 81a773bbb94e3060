/// Changes that are being merged into one: for each key, its first old value and its last new one.
@usableFromInline
struct ChangeLog<Key: Hashable & Sendable, Value: Sendable> {
  @usableFromInline
  typealias Change = DictionaryChanges<Key, Value>.Change

  // In the order of first touch. A key that came and went has neither value.
  /// Most logs have one key, which so needs no hashing and no allocation.
  @usableFromInline
  var first: Change?
  @usableFromInline
  var others: KeyedQueue<Key, Change> = KeyedQueue()

  @inlinable
  init() {}

  @inlinable
  var isEmpty: Bool { first == nil && others.count == 0 }

  @inlinable
  var entries: [Change] { (first.map { [$0] } ?? []) + others.values }

  @inlinable
  var changes: DictionaryChanges<Key, Value> {
    DictionaryChanges(entries.filter { $0.oldValue != nil || $0.newValue != nil })
  }

  @inlinable @inline(__always)
  subscript(key: Key) -> Change? { first?.key == key ? first : others.count == 0 ? nil : others[key] }

  /// Returns the entry that it has replaced.
  @inlinable @inline(__always) @discardableResult
  mutating func record(_ change: Change) -> Change? {
    let earlier = self[change.key] ?? change
    let merged = Change(key: earlier.key, oldValue: earlier.oldValue, newValue: change.newValue)
    if isEmpty || first?.key == change.key { return exchange(&first, with: merged) }
    return others.updateValue(merged, forKey: change.key)
  }

  /// The caller keeps what the entry holds.
  mutating func remove(_ key: Key) {
    if first?.key == key { first = nil } else { _ = others.remove(key) }
  }
}

/// What waits in a stream of merged changes: one element at most, with all that has changed since the last.
struct UnreadChanges<Key: Hashable & Sendable, Element: Sendable>: MergeBuffer {
  private var log: ChangeLog<Key, Element> = ChangeLog()
  /// The first element is given even if it is empty. Absent until the contents have come.
  private var isFirstUnread: Bool?

  static func stream(of events: Events<DictionaryChanges<Key, Element>>) -> ObserverStream<
    DictionaryChanges<Key, Element>
  > {
    let mailbox = MergingMailbox(UnreadChanges(), named: "stream of merged changes")
    let sink = mailbox.makeSink { changes in mailbox.put { unread, _ in unread.merge(changes) } }
    return ObserverStream(mailbox, events.connect(sink, for: mailbox))
  }

  var count: Int { isFirstUnread == true || !log.isEmpty ? 1 : 0 }

  mutating func popFirst() -> (key: Key?, value: DictionaryChanges<Key, Element>)? {
    guard count > 0 else { return nil }
    isFirstUnread = false
    return (nil, exchange(&log, with: ChangeLog()).changes)
  }

  /// Returns the entries that it has replaced.
  private mutating func merge(_ changes: DictionaryChanges<Key, Element>) -> [ChangeLog<Key, Element>.Change] {
    isFirstUnread = isFirstUnread ?? true
    return changes.compactMap { change in
      guard let earlier = log.record(change) else { return nil }
      if earlier.oldValue == nil, change.newValue == nil { log.remove(change.key) }
      return earlier
    }
  }
}
