/// How derived values read a dictionary: one key, the number of keys, or the whole contents.
extension DictionaryStore {
  @inlinable
  func read(at key: Key) -> Value? {
    guard let run = ComputedRun.current else { return read { contents[key] } }
    return withExtendedLifetime(self) { run.read(leaf(for: key)) }
  }

  /// A live one if there is any, so that a transform or a body which names the key again does not get a new input.
  @usableFromInline
  func leaf(for key: Key) -> ValueNode<Value?> { lock.withLock { leaves.byKey[key]?.first } ?? KeyLeaf(key, of: self) }

  var count: Int {
    guard let run = ComputedRun.current else { return read { contents.count } }
    return run.read(leaf(at: \.count) { $1?.count ?? $0.contents.count })
  }

  /// Gives `body` the contents, which it must not keep.
  @inlinable
  func readContents<Result>(_ body: ([Key: Value]) -> Result) -> Result {
    guard let run = ComputedRun.current else { return read { body(contents) } }
    return withExtendedLifetime(self) { body(run.read(contentsLeaf).contents) }
  }

  @usableFromInline
  var contentsLeaf: ValueNode<KeyedResult<Key, Value>> {
    leaf(at: \.contents) { store, undo in
      var contents = store.contents
      for change in undo?.log.entries ?? [] { contents[change.key] = change.oldValue }
      return KeyedResult(contents)
    }
  }

  private func leaf<Result>(
    at place: WritableKeyPath<DictionaryLeaves<Key, Value>, ValueNode<Result>?>,
    read: @escaping (DictionaryStore, UndoLog?) -> Result
  ) -> ValueNode<Result> {
    let parent = node
    return self.read {
      leaves[keyPath: place] = leaves[keyPath: place] ?? LeafNode(of: self, parent: parent, read: Self.untyped(read))
      return leaves[keyPath: place]!
    }
  }

  fileprivate static func untyped<Result>(_ read: @escaping (DictionaryStore, UndoLog?) -> Result) -> (
    Store, AnyObject?
  ) -> Result {
    { read(unsafeDowncast($0, to: DictionaryStore.self), $1.map { unsafeDowncast($0, to: Frozen.self).undo }) }
  }
}

/// The leaf of one key. While it leads to a subscriber, it counts towards `demand`.
private final class KeyLeaf<Key: Hashable & Sendable, Value: Sendable>: LeafNode<Value?>, @unchecked Sendable {
  private let key: Key
  /// Where it is among its key's leaves. The store's lock guards it.
  private var place: Int?
  private let interest: Guarded<(isWanted: Bool, registration: (any Registration)?)> = Guarded((false, nil))

  init(_ key: Key, of store: DictionaryStore<Key, Value>) {
    self.key = key
    let read = DictionaryStore<Key, Value>.untyped { store, undo in
      undo?.log[key].map(\.oldValue) ?? store.contents[key]
    }
    super.init(of: store, parent: store.node, read: read)
  }

  override func load(from store: AnyObject, frozen: AnyObject?) {
    super.load(from: store, frozen: frozen)
    guard place == nil, key == key else { return }  // A key such as NaN never changes, and could not be found again.
    let store = unsafeDowncast(store, to: DictionaryStore<Key, Value>.self)
    place = store.leaves.byKey[key]?.count ?? 0
    store.leaves.byKey[key, default: []].append(self)
  }

  override func useDidChange(isWanted: Bool) -> (() -> Void)? {
    interest.withLock { $0.isWanted = isWanted }
    return followUse
  }

  /// Threads may come here in any order, so each acts on how things stand by then.
  private func followUse() {
    guard let store = store.map({ unsafeDowncast($0, to: DictionaryStore<Key, Value>.self) }) else { return }
    if interest.withLock({ $0.isWanted && $0.registration == nil }) {
      let new = store.subscribers.table.add(Entry { _ in }, at: .exact(key)).registration
      interest.withLock { exchange(&$0.registration, with: new) }?.cancel()
    }
    interest.withLock { $0.isWanted ? nil : $0.registration.take() }?.cancel()
    let removed: Any? = store.lock.withLock {
      guard graph == nil, let place = place.take(), let index = store.leaves.byKey.index(forKey: key) else {
        return nil
      }
      let last = unsafeDowncast(store.leaves.byKey.values[index].removeLast(), to: KeyLeaf.self)
      if last !== self { (store.leaves.byKey.values[index][place], last.place) = (last, place) }
      defer { store.leaves.byKey.shrinkIfSparse() }
      return store.leaves.byKey.values[index].isEmpty ? store.leaves.byKey.remove(at: index) : nil
    }
    extendLifetime(removed)  // A key's deinit runs with the lock free.
  }
}
