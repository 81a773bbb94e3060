/// Views: dictionaries, lists and values that are derived from this one.
///
/// A view is a derived value. While it is followed, it is kept up to date one key at a time, as a part of its source's change.
/// Otherwise it keeps nothing, costs its source nothing, and computes on each read.
extension ReadOnlyDictionary {
  /// The entries for which `isIncluded` returns true. A change of other entries is no change of the view.
  @inlinable
  public func filter(_ isIncluded: @escaping @Sendable (Key, Value) -> Bool) -> ReadOnlyDictionary {
    ReadOnlyDictionary(view.compactMap(with: ReadOnlyValue<Never>?.none) { isIncluded($1, $2) ? .some($2) : .none })
  }

  /// The same, for a test that depends on a value, such as a search text. A new state is one change, of the keys that enter
  /// or leave.
  @inlinable
  public func filter<State>(
    with state: ReadOnlyValue<State>, _ isIncluded: @escaping @Sendable (State, Key, Value) -> Bool
  ) -> ReadOnlyDictionary {
    ReadOnlyDictionary(view.compactMap(with: state) { isIncluded($0!, $1, $2) ? .some($2) : .none })
  }

  /// The same keys, with each value transformed. A change's old value is the very one that it gave before.
  @inlinable
  public func mapValues<T: Sendable>(_ transform: @escaping @Sendable (Value) -> T) -> ReadOnlyDictionary<Key, T> {
    ReadOnlyDictionary<Key, T>(view.compactMap(with: ReadOnlyValue<Never>?.none) { .some(transform($2)) })
  }

  /// One value for all the entries, such as a total. `update` gets each entry as an addition, and then each change.
  @inlinable
  public func reduced<T: Sendable>(
    into initial: T, _ update: @escaping @Sendable (inout T, DictionaryChanges<Key, Value>.Change) -> Void
  ) -> ReadOnlyValue<T> {
    let view = view
    let node: ValueNode<T> = view.fold(into: initial) { result, changes in
      for change in changes { update(&result, change) }
      return true
    }
    return ReadOnlyValue(node, stores: view.stores, backend: view.backend)
  }

  /// The entries by the group that each belongs to.
  @inlinable
  public func grouped<Group>(by group: @escaping @Sendable (Value) -> Group) -> GroupedDictionary<Group, Key, Value> {
    GroupedDictionary(mapValues { (group($0), $0) }.view)
  }

  /// The entries in the order of their ranks, with those whose rank is a NaN last.
  ///
  /// Entries of equal rank keep their order while the view is followed, and a newcomer goes after them. An entry is ranked when
  /// it is written, so one whose value is changed in place stays where it is until then.
  ///
  /// - Complexity: O(log *n*) for each write.
  @inlinable
  public func sorted(by rank: @escaping @Sendable (Value) -> some Comparable & Sendable, descending: Bool = false)
    -> SortedView<Key, Value>
  {
    SortedView(view, rank: rank, isDescending: descending)
  }
}

/// The members of ``ReadOnlyDictionary`` that make views.
extension ObservableDictionary {
  /// See ``ReadOnlyDictionary/filter(_:)``.
  @inlinable
  public func filter(_ isIncluded: @escaping @Sendable (Key, Value) -> Bool) -> ReadOnlyDictionary<Key, Value> {
    readOnly.filter(isIncluded)
  }

  /// See ``ReadOnlyDictionary/filter(with:_:)``.
  @inlinable
  public func filter<State>(
    with state: ReadOnlyValue<State>, _ isIncluded: @escaping @Sendable (State, Key, Value) -> Bool
  ) -> ReadOnlyDictionary<Key, Value> {
    readOnly.filter(with: state, isIncluded)
  }

  /// See ``ReadOnlyDictionary/mapValues(_:)``.
  @inlinable
  public func mapValues<T: Sendable>(_ transform: @escaping @Sendable (Value) -> T) -> ReadOnlyDictionary<Key, T> {
    readOnly.mapValues(transform)
  }

  /// See ``ReadOnlyDictionary/reduced(into:_:)``.
  @inlinable
  public func reduced<T: Sendable>(
    into initial: T, _ update: @escaping @Sendable (inout T, DictionaryChanges<Key, Value>.Change) -> Void
  ) -> ReadOnlyValue<T> {
    readOnly.reduced(into: initial, update)
  }

  /// See ``ReadOnlyDictionary/grouped(by:)``.
  @inlinable
  public func grouped<Group>(by group: @escaping @Sendable (Value) -> Group) -> GroupedDictionary<Group, Key, Value> {
    readOnly.grouped(by: group)
  }

  /// See ``ReadOnlyDictionary/sorted(by:descending:)``.
  @inlinable
  public func sorted(by rank: @escaping @Sendable (Value) -> some Comparable & Sendable, descending: Bool = false)
    -> SortedView<Key, Value>
  {
    readOnly.sorted(by: rank, descending: descending)
  }
}
