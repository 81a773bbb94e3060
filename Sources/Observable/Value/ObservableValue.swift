/// A box that holds a value and tells its subscribers each time it is set.
///
/// ```swift
/// let volume = ObservableValue(3)
/// let token = volume.events.subscribe { print("volume", $0) }
/// // Prints "volume 3"
/// volume <~ 4
/// // Prints "volume 4"
/// token.cancel()
/// ```
///
/// Any thread may use a box whose value is `Sendable`. All subscribers see its changes in the same order, one at a time.
///
/// A writer normally delivers its change itself, before it returns. If a change is being delivered already, on this thread
/// or another, the new one is queued behind it. Once every writer has returned, every change has been delivered.
///
/// A writer whose change is queued usually returns at once. It waits if 1,024 are queued, or if the other thread has been
/// delivering for a while, and it may then take that job over. Inside a handler it waits only for a limited time.
///
/// - A property wrapper is a `var`, so a `Sendable` class holds its box in a `let` instead.
/// - For a two-way binding, share one box. Two boxes that copy to each other can swap values for ever.
@propertyWrapper
public final class ObservableValue<Value>: ObservableProtocol {
  @usableFromInline
  let store: ValueStore<Value>

  /// Makes a box with no subscribers.
  @inlinable
  public init(_ value: Value, backend: Backend = .default) { store = ValueStore(value, backend: backend) }

  /// Makes a box for a wrapped property.
  public convenience init(wrappedValue: Value, backend: Backend = .default) {
    self.init(wrappedValue, backend: backend)
  }

  /// The latest value. Setting it notifies, even if the new value is equal to the old.
  ///
  /// In a handler, this may be later than the change that is being delivered.
  ///
  /// A change in place, such as `value += 1` or `value.name = name`, is one atomic step. Reads inside it give the old value,
  /// and other writers wait. A write that it makes itself stops the program with a message. So may one that comes while an
  /// `async` mutating call is suspended: around an `await`, change a local copy and assign it.
  @inlinable
  public var value: Value {
    get { store.read() }
    set { store.write(newValue) }
    // The accessor has no official name yet. Without it, the compiler would read and then write.
    _modify {
      store.lock.lock()
      let writer = store.beginInPlace()
      var draft = store.value
      store.lock.unlock()
      defer {
        store.lock.lock()
        store.endInPlace(writer)
        store.commitAndUnlock(draft, by: Writer.current)
      }
      yield &draft
    }
  }

  /// The same as ``value``.
  @inlinable
  public var wrappedValue: Value {
    get { value }
    set { value = newValue }
    _modify { yield &value }
  }

  /// The box itself, as `$name`.
  public var projectedValue: ObservableValue<Value> { self }

  /// Changes the value in one atomic step, and notifies.
  ///
  /// Other writers wait while `body` runs, and readers get the old value. If `body` throws, nothing changes. Touching
  /// this box inside `body` stops the program. What `body` writes to other boxes is delivered when it has ended.
  @inlinable @discardableResult
  public func modify<Result, Failure>(_ body: (inout Value) throws(Failure) -> Result) throws(Failure) -> Result {
    try store.modify { value throws(Failure) in (try body(&value), true) }
  }

  /// Calls `block` with each later change, until the owner dies or is unsubscribed.
  ///
  /// The handler gets the new value and the *old* one. To get the owner and the value instead, subscribe to ``events``.
  ///
  /// - Parameters:
  ///   - owner: Held weakly. It may have any number of handlers.
  ///   - options: With ``ObservationOptions/initial``, the handler first gets the current value as both arguments. That call
  ///     is made before this returns, unless it has to queue behind a change that is being delivered.
  ///   - block: Runs on the thread that is delivering, which is normally the writer's.
  @inlinable
  public func subscribe(
    _ owner: AnyObject, options: ObservationOptions = [],
    block: @escaping @Sendable (_ newValue: Value, _ oldValue: Value) -> Void
  ) {
    let listener = Listener()
    let entry = Entry<ValueStore<Value>.Change>(
      owner: owner, handler: Handler.Owned { if listener.hasJoined { block($1.new, $1.old) } })
    let handle = store.subscribers.table.add(entry)
    guard options.contains(.initial) else { return store.join(listener) }
    store.join(listener, handle.registration, options: options, fallback: Sink { block($0.new, $0.old) })
  }

  /// As ``subscribe(_:options:block:)``, for a box that stays on the main actor, whose value need not be `Sendable`.
  @MainActor
  public func subscribeOnMain(
    _ owner: AnyObject, options: ObservationOptions = [],
    block: @escaping @MainActor (_ newValue: Value, _ oldValue: Value) -> Void
  ) {
    addOnMain(owner, options: options, block: block)
  }

  func addOnMain(_ owner: AnyObject, options: ObservationOptions, block: @escaping @MainActor (Value, Value) -> Void) {
    // Either the values are `Sendable`, or the box has never left the main actor.
    let changes = store.events(options: options) { Unchecked($0) }
    _ = changes.subscribe(
      by: MainActorScheduler(owner: owner, hasShortcut: true), owner: owner,
      handler: assumingMainActor { block($1.value.new, $1.value.old) })
  }

  /// Ends all of the owner's subscriptions, those to derived values too, and drops their changes that have not been
  /// delivered yet. Given one of this box's tokens, it cancels that.
  public func unsubscribe(_ owner: AnyObject) {
    store.unsubscribeFromDerived(owner)
    store.subscribers.unsubscribe(owner)
  }

  /// How many subscriptions are live, with streams and those to derived values. Counting them takes O(*n* log *n*).
  public var observerCount: Int {
    store.derivedSubscribers.reduce(store.subscribers.table.count()) { $0 + $1.end.table.count() }
  }

  /// Ends the subscriptions, once the changes so far have arrived. The box can still be read and written, and a new
  /// subscription gets the value and then ends.
  public func finish() { store.finish() }

  /// Finishes, and returns as ``drain()`` does, but even in a cancelled task.
  public nonisolated(nonsending) func finishAndWait() async {
    finish()
    _ = await store.subscribers.drain(behind: store, isCancellable: false, derived: store.latchesOfDerived)
  }

  /// As ``finishAndWait()``, but it waits no longer than this. The handlers go on all the same.
  ///
  /// - Returns: `false` if a handler was still busy, or was left out since it is itself waiting for the caller.
  @discardableResult
  public nonisolated(nonsending) func finishAndWait(timeout: Duration) async -> Bool {
    finish()
    return await store.subscribers.drain(
      behind: store, isCancellable: false, timeout: timeout, derived: store.latchesOfDerived)
  }

  /// Returns when the handlers of the box and of its derived values have had every change so far. Streams are not waited for.
  ///
  /// - Returns: `false` if the task is cancelled, or if a handler was left out since it is itself waiting for the caller.
  @discardableResult
  public nonisolated(nonsending) func drain() async -> Bool {
    await store.subscribers.drain(behind: store, isCancellable: true, derived: store.latchesOfDerived)
  }

  package var pendingWork: PendingWork {
    PendingWork(latches: store.subscribers.latches(behind: store, derived: store.latchesOfDerived))
  }

  /// From now on, each subscription to it or to what is derived from it keeps `feed` alive. Call it before any is made.
  package func letSubscriptionsKeep(_ feed: AnyObject) { store.node.feed = Feed(feed) }
}

extension ObservableValue where Value: Equatable {
  /// Sets the value and notifies, unless it is equal already. The comparison and the change are one atomic step.
  ///
  /// - Returns: Whether the value changed.
  @inlinable @discardableResult
  public func setIfChanged(_ newValue: Value) -> Bool {
    store.modify { value in
      let differs = value != newValue
      if differs { value = newValue }
      return (differs, differs)
    }
  }
}

extension ObservableValue: CustomStringConvertible, CustomDebugStringConvertible {
  /// The value.
  public var description: String { String(describing: value) }

  /// Who is subscribed: each one's owner's type, delivery and backlog.
  public var debugDescription: String {
    store.subscribers.describe(self, derived: store.lazyNode.value?.describeSubscribers() ?? [])
  }
}

infix operator <~ : AssignmentPrecedence

/// Sets the box's value.
@inlinable
public func <~ <Value>(box: ObservableValue<Value>, newValue: Value) { box.value = newValue }
