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

  @usableFromInline
  let subscribers: SubscriberList<Never, Change, Never>
  /// The lock guards it.
  @usableFromInline @exclusivity(unchecked)
  var value: Value
  /// The graph, while it is held for the present job. Only jobs touch it.
  @usableFromInline @exclusivity(unchecked)
  var heldGraph: Borrowed<Graph>?
  /// The lock guards it.
  @usableFromInline
  var hasHadGates: Bool = false

  @inlinable
  init(_ value: Value, backend: Backend) {
    self.value = value
    subscribers = SubscriberList(backend: backend)
    super.init(backend: backend)
  }

  override var typeName: String { "ObservableValue" }

  override func makeCellUnderLock() -> Cell {
    let cell = ValueCell<Value>()
    cell.value = value
    return cell
  }

  override func closeTables() { subscribers.finish() }

  override func list(_ subscription: Subscription) { subscribers.list(subscription) }

  // MARK: Reading and writing

  @inlinable @inline(__always)
  func read() -> Value {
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
    let writer = Writer.current
    var (draft, changed) = (beginModifying(by: writer) { value }, false)
    defer {
      endModifyingAndLock(by: writer)
      if changed { commitAndUnlock(draft, by: writer) } else { lock.unlock() }
      extendLifetime(draft)
    }
    let outcome = try body(&draft)
    changed = outcome.changed
    return outcome.result
  }

  @inlinable @inline(__always)
  func commitAndUnlock(_ newValue: Value, by writer: Borrowed<Writer>) {
    let (change, version, feed) = (Change(new: newValue, old: value), countChange(), feed)
    value = newValue
    publishAndUnlock(by: writer) {
      if let feed { send(change, version, through: feed) } else { subscribers.table.send(change) }
    } later: {
      { if let feed { self.send(change, version, through: feed) } else { self.subscribers.table.send(change) } }
    }
    extendLifetime(change)  // The old value's deinit runs with the lock free.
  }

  @inlinable
  func send(_ change: Change, _ version: Int, through feed: Feed) {
    let cell = ValueCell<Value>.borrow(feed.cell)
    feed.send(version: version) {
      cell.change(to: change.new, in: $0)
    } later: {
      { cell.change(to: change.new, in: $0) }
    } own: { graph in
      guard subscribers.table.wasEverUsed else { return }
      heldGraph = graph.map(Borrowed.init)
      subscribers.table.send(change)
      heldGraph = nil
    }
  }

  // MARK: Subscribing

  /// Call it just before a subscriber is added. Those who subscribed to derived values before it are to be called before
  /// it, so if there are any, it gets a *gate*: a registration in front of its own, which calls them.
  @usableFromInline
  func makeListener() -> Listener {
    let needsGate = lock.withLock {
      hasHadGates = hasHadGates || feed != nil
      return feed != nil
    }
    guard needsGate else { return Listener() }
    let (serial, store) = (Outlet.nextSerial(), Borrowed(self))
    let gate = Sink<Change> { _ in store.with { $0.heldGraph }?.with { $0.callDue(before: serial) } }
    let registration = subscribers.table.add(Entry(attachment: Guarded(()), handler: gate)).registration
    return Listener(keeping: Finally { registration?.cancel() })
  }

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
      let listener = makeListener()
      subscription.add(sourceStage: stage)
      let registration = subscribers.connect(Sink { if listener.hasJoined { sink.call(event($0)) } }, for: subscription)
      join(listener, registration, options: options, fallback: Sink { sink.call(event($0)) })
    }
  }

  var subscriberCount: Int {
    let hasHadGates = lock.withLock { self.hasHadGates }
    let own =
      hasHadGates ? subscribers.table.liveRows.count { $0.registration.attachment == nil } : subscribers.table.count()
    return outlets.reduce(own) { $0 + $1.table.count() }
  }
}
