/// The entries of a ``SortedView`` at one moment. Making one copies nothing, and later changes do not show in it.
public struct SortedEntries<Key: Hashable & Sendable, Value: Sendable>: RandomAccessCollection, Sendable {
  /// One entry.
  public typealias Element = (key: Key, value: Value)

  /// Goes through the entries in constant time for each.
  public struct Iterator: IteratorProtocol {
    @usableFromInline
    let entries: SortedEntries
    @usableFromInline
    var position: Int = 0
    @usableFromInline
    var run: ArraySlice<Element> = []

    @inlinable
    init(_ entries: SortedEntries) { self.entries = entries }

    /// The next entry, or `nil` after the last.
    @inlinable
    public mutating func next() -> Element? {
      if run.isEmpty, position < entries.endIndex {
        run = entries.run(position, .max)[...]
        position += run.count
      }
      return run.popFirst()
    }
  }

  /// The number of entries.
  public let endIndex: Int
  /// Gives some of the entries from that position on: at least one, and no more than that.
  @usableFromInline
  let run: @Sendable (_ position: Int, _ most: Int) -> [Element]

  @inlinable
  init(count: Int, run: @escaping @Sendable (Int, Int) -> [Element]) { (endIndex, self.run) = (count, run) }

  /// Always 0.
  @inlinable
  public var startIndex: Int { 0 }

  /// The entry at that position, in O(log *n*).
  @inlinable
  public subscript(position: Int) -> Element {
    precondition(indices.contains(position), "Index out of range")
    return run(position, 1)[0]
  }

  /// Makes an iterator.
  @inlinable
  public func makeIterator() -> Iterator { Iterator(self) }
}

/// One change of a ``SortedView``, as edits of a list. Each applies after the one before.
public struct SortedChanges<Key: Hashable & Sendable, Value: Sendable>: RandomAccessCollection, Sendable {
  /// One edit.
  public enum Change: Sendable {
    /// The list is now these entries.
    case reset(SortedEntries<Key, Value>)
    /// A new entry is at that position.
    case insert(Key, Value, at: Int)
    /// The entry at that position has gone.
    case remove(Key, at: Int)
    /// The entry at that position has a new value.
    case update(Key, Value, at: Int)
    /// An entry has a new value and another position. `to` is where it stands afterwards.
    case move(Key, Value, from: Int, to: Int)
  }

  @usableFromInline
  let changes: [Change]

  @inlinable
  init(_ changes: [Change]) { self.changes = changes }

  /// Always 0.
  @inlinable
  public var startIndex: Int { 0 }

  /// The number of edits.
  @inlinable
  public var endIndex: Int { changes.count }

  /// One edit.
  @inlinable
  public subscript(position: Int) -> Change { changes[position] }

  /// Makes the edits. Applying all that a subscriber gets, in order, gives the list.
  @inlinable
  public func apply(to rows: inout [(key: Key, value: Value)]) {
    for change in changes {
      switch change {
      case .reset(let entries): rows = Array(entries)
      case .insert(let key, let value, let position): rows.insert((key, value), at: position)
      case .remove(_, let position): rows.remove(at: position)
      case .update(let key, let value, let position): rows[position] = (key, value)
      case .move(let key, let value, let from, let to):
        rows.remove(at: from)
        rows.insert((key, value), at: to)
      }
    }
  }
}
