/// Changes that are being merged into one: for each key, its first old value and its last new one.
@usableFromInline
struct ChangeLog<Key: Hashable & Sendable, Value: Sendable> {
  @usableFromInline
  typealias Change = DictionaryChanges<Key, Value>.Change

  /// In the order of first touch. One with neither value is *void*.
  @usableFromInline
  var entries: [Change] = []
  @usableFromInline
  var places: [Key: Int] = [:]
  @usableFromInline
  var voidCount: Int = 0

  @inlinable
  init() {}

  @inlinable
  subscript(key: Key) -> Change? { places[key].map { entries[$0] } }

  /// How many keys differ.
  @inlinable
  var count: Int { entries.count - voidCount }

  @inlinable
  var changes: DictionaryChanges<Key, Value> {
    DictionaryChanges(voidCount == 0 ? entries : entries.filter { !$0.isVoid })
  }

  /// Returns the entry that it has replaced.
  @inlinable @discardableResult
  mutating func record(_ change: Change) -> Change? {
    guard let place = places[change.key] else {
      places[change.key] = entries.count
      entries.append(change)
      if change.isVoid { voidCount += 1 }
      return nil
    }
    let earlier = entries[place]
    entries[place] = Change(key: earlier.key, oldValue: earlier.oldValue, newValue: change.newValue)
    voidCount += (entries[place].isVoid ? 1 : 0) - (earlier.isVoid ? 1 : 0)
    return earlier
  }
}

extension DictionaryChanges.Change {
  @inlinable
  var isVoid: Bool { oldValue == nil && newValue == nil }
}
