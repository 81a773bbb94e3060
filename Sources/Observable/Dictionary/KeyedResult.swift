/// A dictionary or a view of one, as a node of the graph keeps it.
@usableFromInline
struct KeyedResult<Key: Hashable & Sendable, Value: Sendable>: Sendable {
  @usableFromInline
  typealias Change = DictionaryChanges<Key, Value>.Change

  @usableFromInline
  var contents: [Key: Value]
  @usableFromInline
  var history: History<Change> = History()

  @inlinable
  init(_ contents: [Key: Value]) { self.contents = contents }

  /// Sets or removes a key, and adds that to `changes` unless it was and stays absent.
  @inlinable @inline(__always)
  mutating func set(_ new: Value?, at key: Key, notingIn changes: inout [Change]) {
    let old = if let new { contents.updateValue(new, forKey: key) } else { contents.removeValue(forKey: key) }
    if old != nil || new != nil { changes.append(Change(key: key, oldValue: old, newValue: new)) }
  }

  /// For changes that have been made. Returns whether there are any.
  @inlinable @discardableResult
  mutating func commit(_ changes: [Change]) -> Bool {
    guard !changes.isEmpty else { return false }
    contents.shrinkIfSparse()
    History.append(changes, to: &history)
    return true
  }

  /// All that has changed since that link, with each key once.
  @inlinable
  static func changes(since link: inout History<Change>) -> [Change] {
    History.read(from: &link) { changes in
      var log = ChangeLog<Key, Value>()
      for change in changes { log.record(change) }
      return log.changes.changes
    }
  }

  /// That of a node's first input.
  @inlinable @inline(__always)
  static func input(of node: Borrowed<Node>) -> KeyedResult { ValueNode<KeyedResult>.input(0, of: node) }
}
