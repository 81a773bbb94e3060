/// A dictionary as the graph sees it: one that is derived from another, or the start of such a chain.
@usableFromInline
final class DictionaryView<Key: Hashable & Sendable, Value: Sendable>: @unchecked Sendable {
  @usableFromInline
  typealias Result = KeyedResult<Key, Value>
  /// A key's value, with a number that differs after each change of it.
  @usableFromInline
  typealias Stamped = (value: Value?, stamp: Int)

  /// How to get at one key without the others.
  @usableFromInline
  struct KeyRecipe {
    /// If neither this node nor any of `states` changes, the key does not.
    @usableFromInline let trigger: (Key) -> Node
    @usableFromInline let states: [Node]
    /// Computes its value afresh.
    @usableFromInline let lookUp: (Key) -> ReadOnlyValue<Value?>

    @inlinable
    init(trigger: @escaping (Key) -> Node, states: [Node] = [], lookUp: @escaping (Key) -> ReadOnlyValue<Value?>) {
      (self.trigger, self.states, self.lookUp) = (trigger, states, lookUp)
    }
  }

  /// It cannot hold the view's result, which would then be copied at each change.
  @usableFromInline
  struct Hub {
    @usableFromInline let view: Borrowed<Node>
    @usableFromInline var stamps: [Key: Int] = [:]
    @usableFromInline var lastStamp: Int = 0

    @inlinable
    init(view: Borrowed<Node>) { self.view = view }
  }

  @usableFromInline
  let node: ValueNode<Result>
  @usableFromInline
  let stores: (any AnyObject & Sendable)?
  @usableFromInline
  let backend: Backend
  /// It changes only in `deinit`.
  @usableFromInline
  var keyRecipe: KeyRecipe!
  /// The nodes of single keys hang from this. Marking stops there, and reaches them through their triggers.
  @usableFromInline
  let hub: ValueNode<Hub>
  @usableFromInline
  let countNode: ValueNode<Int>

  @inlinable
  init(_ node: ValueNode<Result>, stores: (any AnyObject & Sendable)?, backend: Backend, keyRecipe: KeyRecipe) {
    (self.node, self.stores, self.backend, self.keyRecipe) = (node, stores, backend, keyRecipe)
    hub = ViewNode.make(.hub, declared: [node]) {
      (Hub(view: $0.with { $0.inputs[0] }), Result.input(of: $0).history)
    } update: { hub, link, _ in
      hub.lastStamp += 1
      for change in Result.changes(since: &link) {
        hub.stamps[change.key] = change.newValue == nil ? nil : hub.lastStamp
      }
      hub.stamps.shrinkIfSparse()
      return true
    }
    countNode = ValueNode(.filter, declared: [node]) { node in
      let count = Result.input(of: node).contents.count
      return ValueNode<Int>.last(of: node) != count && ValueNode.store(count, in: node)
    }
  }

  deinit { Teardown.release(&keyRecipe) }

  // MARK: Reading

  @inlinable
  var contents: [Key: Value] { withExtendedLifetime(self) { node.read { $0.contents } } }

  @inlinable
  var count: Int {
    withExtendedLifetime(self) { ComputedRun.current?.read(countNode) ?? node.read { $0.contents.count } }
  }

  @inlinable
  func read(at key: Key) -> Value? {
    guard ComputedRun.current == nil else { return stamped(key).value.value }
    return node.readIfKept { $0.contents[key] } ?? keyRecipe.lookUp(key).value
  }

  // MARK: Following

  @inlinable
  func stamped(_ key: Key) -> ReadOnlyValue<Stamped> {
    let node = ValueNode<Stamped>(.filter, declared: [hub, keyRecipe.trigger(key)] + keyRecipe.states) { node in
      let hub = ValueNode<Hub>.input(0, of: node)
      let value = ValueNode<Result>.result(of: hub.view).contents[key]
      let stamp = value == nil ? -1 : hub.stamps[key] ?? 0
      return ValueNode<Stamped>.last(of: node)?.stamp != stamp && ValueNode<Stamped>.store((value, stamp), in: node)
    }
    return ReadOnlyValue(node, stores: stores, backend: backend)
  }

  @inlinable
  var changes: Events<DictionaryChanges<Key, Value>> {
    node.events(keeping: stores, backend: backend) {
      (DictionaryChanges(adding: $0.contents), $0.history)
    } next: { link in
      let changes = Result.changes(since: &link)
      return changes.isEmpty ? nil : DictionaryChanges(changes)
    }
  }

  func changes(keys: [Key]) -> Events<DictionaryChanges<Key, Value>> {
    ReadOnlyValue.combining(keys.map(stamped)).events.compactMap(state: [Stamped]?.none) { last, all in
      let old = exchange(&last, with: all)
      let places = keys.indices.filter { all[$0].stamp != old?[$0].stamp ?? -1 }
      let changes = places.map { Result.Change(key: keys[$0], oldValue: old?[$0].value, newValue: all[$0].value) }
      return old != nil && changes.isEmpty ? nil : DictionaryChanges(changes)
    }
  }

  // MARK: Deriving

  /// The view of what `transform` makes of each entry. With a state, that may change only whether it gives a value.
  @inlinable
  func compactMap<State, T>(
    with state: ReadOnlyValue<State>?, _ transform: @escaping @Sendable (State?, Key, Value) -> T?
  ) -> DictionaryView<Key, T> {
    let (hasState, recipe) = (state != nil, keyRecipe!)
    let states: [Node] = state.map { [$0.node] } ?? []
    let derived = ViewNode<KeyedResult<Key, T>>.make(declared: [node] + states) { node in
      let (input, state) = (Result.input(of: node), hasState ? State?.some(ValueNode<State>.input(1, of: node)) : nil)
      var contents: [Key: T] = [:]
      for (key, value) in input.contents { if let new = transform(state, key, value) { contents[key] = new } }
      return (KeyedResult(contents), input.history)
    } update: { result, link, node in
      let (written, state) = (
        Result.changes(since: &link), hasState ? State?.some(ValueNode<State>.input(1, of: node)) : nil
      )
      var changes: [KeyedResult<Key, T>.Change] = []
      for change in written {
        result.set(change.newValue.flatMap { transform(state, change.key, $0) }, at: change.key, notingIn: &changes)
      }
      if hasState, node.with({ $0.hasChanged(input: 1) }) {
        let done = Set(written.lazy.map(\.key))
        for (key, value) in Result.input(of: node).contents where !done.contains(key) && key == key {
          let new = transform(state, key, value)
          if (new == nil) != (result.contents[key] == nil) { result.set(new, at: key, notingIn: &changes) }
        }
      }
      return result.commit(changes)
    }
    let keyRecipe = DictionaryView<Key, T>.KeyRecipe(trigger: recipe.trigger, states: recipe.states + states) { key in
      guard let state else { return recipe.lookUp(key).map { $0.flatMap { transform(nil, key, $0) } } }
      return recipe.lookUp(key).combined(with: state) { value, state in value.flatMap { transform(state, key, $0) } }
    }
    return DictionaryView<Key, T>(
      derived, stores: hasState ? Stores([stores, state?.stores]) : stores, backend: backend, keyRecipe: keyRecipe)
  }

  /// A node that starts from nothing, with the contents as its first change. `update` returns whether it has changed.
  @inlinable
  func fold<T>(into initial: @escaping @autoclosure () -> T, _ update: @escaping (inout T, [Result.Change]) -> Bool)
    -> ValueNode<T>
  {
    ViewNode.make(declared: [node]) { node in
      var (input, result) = (Result.input(of: node), initial())
      _ = update(&result, DictionaryChanges(adding: input.contents).changes)
      return (result, input.history)
    } update: { result, link, _ in
      let changes = Result.changes(since: &link)
      return !changes.isEmpty && update(&result, changes)
    }
  }
}
