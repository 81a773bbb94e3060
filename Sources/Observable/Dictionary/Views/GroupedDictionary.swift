/// A dictionary's entries by group. Get one from ``ReadOnlyDictionary/grouped(by:)``.
public struct GroupedDictionary<Group: Hashable & Sendable, Key: Hashable & Sendable, Value: Sendable>: Sendable {
  @usableFromInline
  let labelled: DictionaryView<Key, (Group, Value)>
  /// How many entries each group has, for the groups that have any.
  public let counts: ReadOnlyDictionary<Group, Int>

  @inlinable
  init(_ labelled: DictionaryView<Key, (Group, Value)>) {
    let node: ValueNode<KeyedResult<Group, Int>> = labelled.fold(into: KeyedResult([:])) { counts, written in
      var growth = KeyedQueue<Group, (group: Group, amount: Int)>()
      func add(_ amount: Int, to group: Group?) {
        // A group such as NaN could not be found again.
        guard let group, group == group else { return }
        growth.updateValue((group, (growth[group]?.amount ?? 0) + amount), forKey: group)
      }
      for change in written where change.oldValue?.0 != change.newValue?.0 {
        add(-1, to: change.oldValue?.0)
        add(1, to: change.newValue?.0)
      }
      var changes: [KeyedResult<Group, Int>.Change] = []
      for (group, amount) in growth.values where amount != 0 {
        let count = (counts.contents[group] ?? 0) + amount
        counts.set(count > 0 ? count : nil, at: group, notingIn: &changes)
      }
      return counts.commit(changes)
    }
    let whole = ReadOnlyValue(node, stores: labelled.stores, backend: labelled.backend)
    let recipe = DictionaryView<Group, Int>.KeyRecipe(
      trigger: { _ in node }, lookUp: { group in whole.map { $0.contents[group] } })
    self.labelled = labelled
    counts = ReadOnlyDictionary(DictionaryView(node, stores: whole.stores, backend: whole.backend, keyRecipe: recipe))
  }

  /// One group's entries. It is empty while the group is.
  ///
  /// - Complexity: O(*n*) in all the entries, to read it afresh or to begin following it. Each group that is followed then
  ///   looks at each write.
  @inlinable
  public subscript(group: Group) -> ReadOnlyDictionary<Key, Value> {
    ReadOnlyDictionary(labelled.compactMap(with: ReadOnlyValue<Never>?.none) { $2.0 == group ? .some($2.1) : .none })
  }
}
