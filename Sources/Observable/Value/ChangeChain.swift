import Synchronization

/// One link of a box's chain of changes.
@usableFromInline
struct Change<Value> {
  @usableFromInline
  let new: Value
  @usableFromInline
  let old: Value
  /// The change's place in the chain. An initial value, which is for one subscriber alone, has `Int.max`.
  @usableFromInline
  let version: Int

  @inlinable @inline(__always)
  init(new: Value, old: Value, version: Int) { (self.new, self.old, self.version) = (new, old, version) }
}

/// The value of an ``ObservableValue``, and the way of its changes to its subscribers. Sending one is a round.
@usableFromInline
final class ChangeChain<Value>: Sequencer, @unchecked Sendable {
  /// The version at which a subscription began. It gets no earlier change that is still in the backlog.
  @usableFromInline
  final class Start: Sendable {
    @usableFromInline
    let version: Atomic<Int> = Atomic(.max)

    @inlinable
    init() {}

    @inlinable @inline(__always)
    func admits(_ change: Change<Value>) -> Bool { change.version > version.load(ordering: .relaxed) }
  }

  @usableFromInline
  let subscribers: Subscribers<Change<Value>>
  @usableFromInline
  let tracker: LazyReference<Tracker> = LazyReference()
  @usableFromInline
  let isRelay: Bool
  /// Held throughout a `modify`, and taken before `lock`.
  @usableFromInline
  let modifyLock: Lock = Lock()

  // The lock guards these. No code of the client's runs under it.
  @usableFromInline @exclusivity(unchecked)
  var value: Value
  @usableFromInline @exclusivity(unchecked)
  var version: Int = 0
  @usableFromInline @exclusivity(unchecked)
  var modifier: Borrowed<Writer>?

  /// A chain that only passes other chains' changes on does not count towards a cycle.
  init(_ value: Value, backend: Backend, isRelay: Bool = false) {
    (self.value, self.isRelay) = (value, isRelay)
    subscribers = Subscribers(backend: backend)
    super.init()
  }

  @inlinable @inline(__always)
  func read() -> Value {
    lockUnlessModifying()
    defer { lock.unlock() }
    return value
  }

  @inlinable
  func write(_ newValue: Value) {
    let writer = Writer.current
    lockUnlessModifying()
    if _slowPath(modifier != nil) {
      lock.unlock()
      modifyLock.withLock { lock.lock() }
    }
    commitAndUnlock(newValue, by: writer)
  }

  /// `body` also says whether there is a change to commit.
  @inlinable
  func modify<Result, Failure>(
    _ body: (inout Value) throws(Failure) -> (result: Result, changed: Bool)
  ) throws(Failure) -> Result {
    let writer = Writer.current
    if writer.with(\.modifyDepth) > 0 { stopIfModifying() }
    modifyLock.lock()
    var draft = lock.withLock {
      modifier = writer
      return value
    }
    var changed = false
    writer.with { $0.modifyDepth += 1 }
    defer {
      writer.with { $0.modifyDepth -= 1 }
      lock.lock()
      modifier = nil
      modifyLock.unlock()
      if changed { commitAndUnlock(draft, by: writer) } else { lock.unlock() }
      extendLifetime(draft)
    }
    let outcome = try body(&draft)
    changed = outcome.changed
    return outcome.result
  }

  /// `add` makes a registration that lets through what the start admits.
  @inlinable @inline(__always)
  func subscribe(options: ObservationOptions, add: (Start) -> (any Registration)?) {
    let start = Start()
    // Adding may run a deinit, so it comes before the lock. Every change after `start` then finds the handler.
    begin(add(start), at: start, options: options)
  }

  @usableFromInline
  func begin(_ registration: (any Registration)?, at start: Start, options: ObservationOptions) {
    let writer = Writer.current
    lockUnlessModifying()
    start.version.store(version, ordering: .relaxed)
    guard options.contains(.initial), let registration else { return lock.unlock() }
    publishAndUnlock(Change(new: value, old: value, version: .max), to: registration, by: writer)
  }

  @usableFromInline
  func stopIfModifying() {
    lockUnlessModifying()
    lock.unlock()
  }

  // MARK: Under the lock

  @inlinable @inline(__always)
  func lockUnlessModifying() {
    lock.lock()
    if _slowPath(modifier != nil), modifier == Writer.current {
      fatalError("Observable: an ObservableValue was used inside its own modify; use the closure's argument instead")
    }
  }

  @inlinable @inline(__always)
  func commitAndUnlock(_ newValue: Value, by writer: Borrowed<Writer>) {
    version &+= 1
    let change = Change(new: newValue, old: value, version: version)
    value = newValue
    publishAndUnlock(change, to: nil, by: writer)
  }

  @inlinable @inline(__always)
  func publishAndUnlock(_ change: Change<Value>, to recipient: (any Registration)?, by writer: Borrowed<Writer>) {
    // The old value's deinit runs with the lock free, and a callback may release the box.
    defer { extendLifetime((change, self)) }
    runAndUnlock(isRelay ? .relay : .write, by: writer) {
      deliver(change, to: recipient)
    } later: {
      { self.deliver(change, to: recipient) }
    }
  }

  @inlinable @inline(__always)
  func deliver(_ change: Change<Value>, to recipient: (any Registration)?) {
    if let recipient { return recipient.send(change) }
    tracker.value?.valueDidChange()
    subscribers.table.send(change)
  }
}
