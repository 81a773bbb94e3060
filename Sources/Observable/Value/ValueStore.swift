/// The value of an ``ObservableValue``, and its subscribers.
@usableFromInline
final class ValueStore<Value>: Store, @unchecked Sendable {
  @usableFromInline
  struct Change {
    @usableFromInline let new: Value
    @usableFromInline let old: Value

    @inlinable @inline(__always)
    init(new: Value, old: Value) { (self.new, self.old) = (new, old) }
  }

  private final class Frozen {
    let value: Value

    init(_ value: Value) { self.value = value }
  }

  @usableFromInline
  let subscribers: SubscriberList<Never, Change, Never>
  /// The lock guards it.
  @usableFromInline @exclusivity(unchecked)
  var value: Value

  @inlinable
  init(_ value: Value, backend: Backend) {
    self.value = value
    subscribers = SubscriberList(backend: backend)
    super.init()
  }

  deinit { endDerivedValues() }

  override var typeName: String { "ObservableValue" }

  override var identity: ObjectIdentity { subscribers.identity }

  override func makeNode() -> Node {
    LeafNode<Value>(of: self) { store, frozen in
      frozen.map { unsafeDowncast($0, to: Frozen.self).value } ?? unsafeDowncast(store, to: ValueStore.self).value
    }
  }

  override func freeze() -> AnyObject { Frozen(value) }

  override func closeTables() { subscribers.finish() }

  @inlinable
  var leaf: LeafNode<Value> { unsafeDowncast(node, to: LeafNode.self) }

  // MARK: Reading and writing

  @inlinable @inline(__always)
  func read() -> Value {
    if let run = ComputedRun.current { return withExtendedLifetime(self) { run.read(leaf) } }
    lockForReading()
    defer { lock.unlock() }
    return value
  }

  @inlinable
  func write(_ newValue: Value) {
    let writer = Writer.current
    lockForWriting()
    commitAndUnlock(newValue, by: writer)
  }

  /// `body` also says whether there is a change to commit.
  @inlinable
  func modify<Result, Failure>(
    _ body: (inout Value) throws(Failure) -> (result: Result, changed: Bool)
  ) throws(Failure) -> Result {
    try modify {
      (value: value, changed: false)
    } body: { draft throws(Failure) in
      let outcome = try body(&draft.value)
      draft.changed = outcome.changed
      return outcome.result
    } commitAndUnlock: { draft, writer in
      if draft.changed { commitAndUnlock(draft.value, by: writer) } else { lock.unlock() }
    }
  }

  @inlinable @inline(__always)
  func commitAndUnlock(_ newValue: Value, by writer: Borrowed<Writer>) {
    let change = Change(new: newValue, old: value)
    value = newValue
    publishAndUnlock(by: writer, hasSubscribers: subscribers.table.wasEverUsed) { graph in
      _ = lazyNode.withValue {
        Self.apply(change, to: $0, in: graph)
      }
    } send: {
      subscribers.table.send(change)
    } later: {
      queued(change, isFollowed: $0)
    }
    extendLifetime(change)  // The old value's deinit runs with the lock free.
  }

  @inlinable @inline(never)
  func queued(_ change: Change, isFollowed: Bool) -> QueuedChange {
    let leaves = isFollowed ? [node] : []
    return QueuedChange(leaves: leaves) {
      Self.apply(change, to: leaves[0], in: $0)
    } send: {
      self.subscribers.table.send(change)
    }
  }

  @inlinable @inline(__always)
  static func apply(_ change: Change, to leaf: Node, in graph: Graph) {
    unsafeDowncast(leaf, to: ValueNode<Value>.self).value = change.new
    graph.didChange(leaf)
    extendLifetime(change)
  }

  // MARK: Subscribing

  /// After the subscriber has been added. `fallback` gets the value if the box has finished.
  @usableFromInline
  func join(
    _ listener: Listener, _ registration: (any Registration)?, options: ObservationOptions, fallback: Sink<Change>
  ) {
    guard options.contains(.initial) else { return join(listener) }
    join(listener, registration, fallback: fallback) {
      Change(new: value, old: value)
    } send: {
      $0.send($1)
    }
  }

  @inlinable
  func events<Event>(options: ObservationOptions, _ event: @escaping @Sendable (Change) -> Event) -> Events<Event> {
    Events { [self] sink, subscription in
      let listener = Listener()
      subscription.add(sourceStage: stage)
      let registration = subscribers.connect(Sink { if listener.hasJoined { sink.call(event($0)) } }, for: subscription)
      join(listener, registration, options: options, fallback: Sink { sink.call(event($0)) })
    }
  }
}
