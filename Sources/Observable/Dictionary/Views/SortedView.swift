/// A dictionary's entries in order. Get one from ``ReadOnlyDictionary/sorted(by:descending:)``.
///
/// While it is followed, reading it takes logarithmic time at most. Otherwise each read sorts.
public struct SortedView<Key: Hashable & Sendable, Value: Sendable>: Sendable {
  /// A reset, and then the edits of each change. A change of many entries may come as another reset.
  public let changes: Events<SortedChanges<Key, Value>>
  // These hide the type of the ranks.
  @usableFromInline
  let readEntries: @Sendable () -> SortedEntries<Key, Value>
  @usableFromInline
  let readPosition: @Sendable (Key) -> Int?

  @inlinable
  init<Rank: Comparable & Sendable>(
    _ view: DictionaryView<Key, Value>, rank: @escaping @Sendable (Value) -> Rank, isDescending: Bool
  ) {
    let node: ValueNode<SortedList<Key, Value, Rank>> = view.fold(into: SortedList(isDescending: isDescending)) {
      $0.apply($1, rank: rank)
      return true
    }
    changes = node.events(keeping: view.stores, backend: view.backend) {
      (SortedChanges([.reset($0.entries)]), $0.history)
    } next: {
      SortedChanges(History.read(from: &$0))
    }
    readEntries = { withExtendedLifetime(view) { node.read { $0.entries } } }
    readPosition = { key in withExtendedLifetime(view) { node.read { $0.places[key].map($0.position) } } }
  }

  /// The entries now.
  @inlinable
  public var snapshot: SortedEntries<Key, Value> { readEntries() }

  /// Where the key is now, from 0, or `nil` if it is absent.
  @inlinable
  public func position(of key: Key) -> Int? { readPosition(key) }
}

/// What a sorted view's node keeps. It stores each rank, so an entry is found again whatever has become of its value.
@usableFromInline
struct SortedList<Key: Hashable & Sendable, Value: Sendable, Rank: Comparable & Sendable> {
  @usableFromInline
  typealias Edit = SortedChanges<Key, Value>.Change
  /// The arrival tells entries apart, and orders those of equal rank. It is negative for a rank such as NaN.
  @usableFromInline
  typealias Place = (rank: Rank, arrival: Int)
  @usableFromInline
  typealias Row = (key: Key, value: Value, place: Place)

  @usableFromInline let isDescending: Bool
  @usableFromInline var rows: CountedTree<Row> = CountedTree([])
  @usableFromInline var places: [Key: Place] = [:]
  @usableFromInline var arrivalCount: Int = 0
  @usableFromInline var history: History<Edit> = History()

  @inlinable
  init(isDescending: Bool) { self.isDescending = isDescending }

  @inlinable
  var entries: SortedEntries<Key, Value> {
    SortedEntries(count: rows.count) { [rows] in rows.run(from: $0).prefix($1).map { ($0.key, $0.value) } }
  }

  @inlinable @inline(__always)
  static func precedes(_ left: Place, _ right: Place, isDescending: Bool) -> Bool {
    if left.arrival | right.arrival >= 0, left.rank != right.rank { return (left.rank < right.rank) != isDescending }
    return UInt(bitPattern: left.arrival) < UInt(bitPattern: right.arrival)
  }

  /// Ranks that contradict each other may mislead the search. It then looks at every row.
  @inlinable
  func position(of place: Place) -> Int {
    var position = rows.count { Self.precedes($0.place, place, isDescending: isDescending) }
    if rows.run(from: position).first?.place.arrival == place.arrival { return position }
    position = 0
    while true {
      for row in rows.run(from: position) {
        if row.place.arrival == place.arrival { return position }
        position += 1
      }
    }
  }

  /// Replaces or removes the row that has that place, and returns where that was.
  @inlinable
  mutating func replace(_ place: Place, with new: Row?) -> Int {
    var isFound = false
    func change(_ leaf: inout ContiguousArray<Row>, _ index: Int) {
      isFound = index < leaf.count && leaf[index].place.arrival == place.arrival
      guard isFound else { return }
      if let new { leaf[index] = new } else { leaf.remove(at: index) }
    }
    let isDescending = isDescending
    let guess = rows.edit(after: { Self.precedes($0.place, place, isDescending: isDescending) }, change: change)
    guard !isFound else { return guess }
    let position = position(of: place)
    rows.edit(at: position, change)
    return position
  }

  @inlinable
  mutating func apply(_ changes: [DictionaryChanges<Key, Value>.Change], rank: (Value) -> Rank) {
    // A subscriber with an array would take quadratic time for so many edits.
    let isReset = changes.count > max(rows.count / 4, 64)
    var edits: [Edit] = []
    if isReset, rows.count == 0 {
      let new = changes.map { (key: $0.key, value: $0.newValue!, place: makePlace(rank($0.newValue!))) }
      places.reserveCapacity(new.count)
      for row in new { places[row.key] = row.place }
      rows = CountedTree(new.sorted { [isDescending] in Self.precedes($0.place, $1.place, isDescending: isDescending) })
    } else {
      for change in changes {
        let edit =
          if let value = change.newValue { set(value, rank: rank(value), at: change.key) as Edit? } else {
            remove(change.key)
          }
        if let edit { edits.append(edit) }
      }
    }
    places.shrinkIfSparse()
    History.append(isReset ? [.reset(entries)] : edits, to: &history)
  }

  @inlinable
  mutating func makePlace(_ rank: Rank) -> Place {
    arrivalCount += 1
    return (rank, rank == rank ? arrivalCount : .min + arrivalCount)
  }

  @inlinable
  mutating func remove(_ key: Key) -> Edit? {
    places.removeValue(forKey: key).map { .remove(key, at: replace($0, with: nil)) }
  }

  @inlinable
  mutating func set(_ value: Value, rank: Rank, at key: Key) -> Edit {
    let (place, isDescending) = (makePlace(rank), isDescending)
    let old = places.updateValue(place, forKey: key)
    if let old, old.rank == rank || (old.arrival < 0 && place.arrival < 0) {
      places[key] = old
      return .update(key, value, at: replace(old, with: (key, value, old)))
    }
    let from = old.map { replace($0, with: nil) }
    let to = rows.edit {
      Self.precedes($0.place, place, isDescending: isDescending)
    } change: {
      $0.insert((key, value, place), at: $1)
    }
    guard let from else { return .insert(key, value, at: to) }
    return from == to ? .update(key, value, at: to) : .move(key, value, from: from, to: to)
  }
}
