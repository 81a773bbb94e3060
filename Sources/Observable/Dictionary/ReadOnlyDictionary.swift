/// An ``ObservableDictionary`` or a view of one, for those who may read and follow it but not write it. It keeps the
/// dictionary alive.
public struct ReadOnlyDictionary<Key: Hashable & Sendable, Value: Sendable>: Sendable {
  @usableFromInline
  enum Base: Sendable {
    case store(DictionaryStore<Key, Value>)
    case view(DictionaryView<Key, Value>)
  }

  @usableFromInline
  let base: Base
  /// What keeps the dictionary up to date, if that must live as long as this does.
  @usableFromInline
  let keeper: (any AnyObject & Sendable)?

  @inlinable
  init(_ base: Base, keeper: (any AnyObject & Sendable)? = nil) { (self.base, self.keeper) = (base, keeper) }

  @inlinable
  init(_ view: DictionaryView<Key, Value>) { self.init(.view(view)) }

  /// What to derive views from.
  @inlinable
  var view: DictionaryView<Key, Value> {
    switch base {
    case .view(let view): view
    case .store(let store):
      DictionaryView(
        store.contentsLeaf, stores: Stores([store, keeper]), backend: store.subscribers.backend,
        keyRecipe: DictionaryView.KeyRecipe(trigger: store.leaf(for:), lookUp: value(for:)))
    }
  }

  /// A key's latest value. In a handler, this may be later than the change that is being delivered.
  @inlinable
  public subscript(key: Key) -> Value? {
    switch base {
    case .store(let store): store.read(at: key)
    case .view(let view): view.read(at: key)
    }
  }

  /// How many keys there are.
  public var count: Int {
    switch base {
    case .store(let store): withExtendedLifetime(store) { store.count }
    case .view(let view): view.count
    }
  }

  /// Whether there are no keys.
  public var isEmpty: Bool { count == 0 }

  /// The keys at one moment.
  ///
  /// - Complexity: O(*n*), during which writers wait.
  public var keys: Set<Key> { Set(snapshot.keys) }

  /// A copy of the contents at one moment.
  ///
  /// - Complexity: O(*n*), during which writers wait.
  @inlinable
  public var snapshot: [Key: Value] {
    switch base {
    case .store(let store): store.readContents { $0.mapValues { $0 } }  // A copy, so that no write has to make one.
    case .view(let view): view.contents
    }
  }

  /// A key's value now, and then each change of it. `nil` means that the key is absent.
  ///
  /// The first call takes its turn among the changes, so an immediate handler has had it when `subscribe` returns, unless
  /// a change is being delivered.
  public func events(key: Key) -> Events<Value?> {
    guard case .store(let store) = base else { return value(for: key).events }
    return store.events(key: key).keeping(keeper)
  }

  /// A key's value, to derive others from and to track. The dictionary counts as one box, so a value that is combined from
  /// several keys never shows half a `modify`.
  @inlinable
  public func value(for key: Key) -> ReadOnlyValue<Value?> {
    guard case .store(let store) = base else { return view.stamped(key).map { $0.value } }
    return ReadOnlyValue(
      store.leaf(for: key), stores: store, backend: store.subscribers.backend,
      ownEvents: ReadOnlyDictionary(.store(store)).events(key: key)
    ).keeping(keeper)
  }

  /// The contents now, even if empty, and then one element for each write or `modify`.
  ///
  /// A stream of these keeps every step. A receiver that may be slow, and needs only the contents, takes less memory with
  /// ``mergedChanges()``.
  @inlinable
  public var changes: Events<DictionaryChanges<Key, Value>> {
    guard case .store(let store) = base else { return view.changes }
    return store.changes { DictionaryChanges(adding: $0) }.keeping(keeper)
  }

  /// As ``changes``, with only these keys. A change of none of them is left out, and a key that is named twice counts once.
  public func changes(keys: some Sequence<Key>) -> Events<DictionaryChanges<Key, Value>> {
    guard case .store(let store) = base else { return view.changes(keys: keys.withoutRepeats()) }
    return store.changes(keys: keys).keeping(keeper)
  }

  /// A stream for a receiver that may be slow. Each element is all that has changed since the one before, and the first is
  /// the contents. Applying the elements gives the contents.
  ///
  /// It needs no bound, since it holds one change at most for each key, and it never holds a writer back.
  public func mergedChanges() -> ObserverStream<DictionaryChanges<Key, Value>> { UnreadChanges.stream(of: changes) }

  /// As ``mergedChanges()``, with only these keys.
  public func mergedChanges(keys: some Sequence<Key>) -> ObserverStream<DictionaryChanges<Key, Value>> {
    UnreadChanges.stream(of: changes(keys: keys))
  }
}

extension ReadOnlyDictionary: CustomStringConvertible {
  /// The contents, as a `Dictionary` shows them.
  public var description: String { snapshot.description }
}
