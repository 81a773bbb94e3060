/// The nodes through which derived values follow a dictionary. A write reaches only those that it changes. The store's lock
/// guards this.
@usableFromInline
struct DictionaryLeaves<Key: Hashable & Sendable, Value: Sendable> {
  @usableFromInline
  typealias Change = DictionaryChanges<Key, Value>.Change

  /// What one change does to them.
  @usableFromInline
  struct Update {
    @usableFromInline var keys: [(leaf: ValueNode<Value?>, new: Value?)] = []
    @usableFromInline var count: (leaf: ValueNode<Int>, new: Int)?
    @usableFromInline var contents: (leaf: ValueNode<KeyedResult<Key, Value>>, changes: [Change])?

    @inlinable
    init() {}

    @usableFromInline
    var nodes: [Node] { keys.map(\.leaf) + [count?.leaf as Node?, contents?.leaf].compactMap(\.self) }

    /// Under the graph's lock. The caller keeps the old values.
    @inlinable
    func apply(in graph: Graph) {
      for (leaf, new) in keys {
        leaf.value = .some(new)
        graph.didChange(leaf)
      }
      if let (leaf, new) = count {
        leaf.value = new
        graph.didChange(leaf)
      }
      guard let (leaf, changes) = contents else { return }
      for change in changes {
        if let new = change.newValue {
          leaf.value!.contents[change.key] = new
        } else if let index = leaf.value!.contents.index(forKey: change.key) {
          graph.discard(leaf.value!.contents.remove(at: index))
        }
      }
      leaf.value!.commit(changes)
      graph.didChange(leaf)
    }
  }

  /// A key's leaves are here from when they become live until just after they have left the graph.
  @usableFromInline
  var byKey: [Key: ContiguousArray<ValueNode<Value?>>] = [:]
  @usableFromInline
  var count: ValueNode<Int>?
  @usableFromInline
  var contents: ValueNode<KeyedResult<Key, Value>>?

  /// Under the graph's lock too.
  @inlinable
  func update(for changes: some Collection<Change>, count newCount: Int) -> Update {
    var (update, growth) = (Update(), 0)
    for change in changes {
      growth += (change.newValue == nil ? 0 : 1) - (change.oldValue == nil ? 0 : 1)
      for leaf in byKey[change.key] ?? [] where leaf.isLive { update.keys.append((leaf, change.newValue)) }
    }
    if growth != 0, let count, count.isLive { update.count = (count, newCount) }
    if let contents, contents.isLive { update.contents = (contents, Array(changes)) }
    return update
  }
}
