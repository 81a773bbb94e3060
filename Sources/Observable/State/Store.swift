import Synchronization

/// What a box and a dictionary have in common: state under a lock, and a queue that gives its changes to its own subscribers
/// in the order of making. A subclass has the state and the subscribers.
@usableFromInline
class Store: SerialQueue, @unchecked Sendable {
  /// Who is changing the state, with other writers shut out.
  @usableFromInline
  struct Modifier {
    let thread: Borrowed<Writer>
    /// Present for a change in place, which may suspend and go on on another thread. It is 0 outside any task.
    let task: Int?

    @usableFromInline
    init(thread: Borrowed<Writer>, task: Int?) { (self.thread, self.task) = (thread, task) }
  }

  /// Held throughout a `modify` or a change in place, and taken before `lock`. It belongs to no thread.
  @usableFromInline
  let modifyLock: Lock = Lock()
  /// What derived values stand on. It does not keep the store.
  @usableFromInline
  let lazyNode: LazyReference<Node> = LazyReference()

  // The lock guards these. No code of the client's runs under it, but for a key's hashing and comparing.
  @usableFromInline @exclusivity(unchecked)
  final var modifier: Modifier?
  /// How often it has been written.
  @usableFromInline @exclusivity(unchecked)
  final var version: Int = 0
  /// That of the last write, or of the end of its batch; 0 if there was none.
  @usableFromInline @exclusivity(unchecked)
  final var stamp: Int = 0
  /// Those that have written to it.
  @exclusivity(unchecked) final var openBatches: [Batch] = []
  @exclusivity(unchecked) final var isFinished: Bool = false

  @inlinable
  init() { super.init() }

  // MARK: For subclasses

  /// For messages.
  var typeName: String { preconditionFailure("Subclasses override this") }

  /// Stands for it in the order of calls on the main actor.
  var identity: ObjectIdentity { preconditionFailure("Subclasses override this") }

  func makeNode() -> Node { preconditionFailure("Subclasses override this") }

  /// Under the lock. Returns something from which its leaves can read the present state later.
  func freeze() -> AnyObject { preconditionFailure("Subclasses override this") }

  func closeTables() {}

  @usableFromInline
  final var node: Node { lazyNode.value(orMake: makeNode) }

  final var feed: Feed? { lazyNode.withValue { $0.feed } }

  // MARK: Locking

  @inlinable @inline(__always)
  final func lockForReading() {
    lock.lock()
    if _slowPath(modifier != nil) { stopIfInOwnModify() }
  }

  /// Waits for another thread's change.
  @inlinable @inline(__always)
  final func lockForWriting() {
    lock.lock()
    if _slowPath(modifier != nil) { waitForModifier() }
  }

  @usableFromInline
  final func waitForModifier() {
    lockModifyLockAndRelock()
    modifyLock.unlock()
  }

  @usableFromInline
  final func stopIfInOwnModify() {
    guard modifier!.task == nil, modifier!.thread == Writer.current else { return }
    fatalError("Observable: an \(typeName) was used inside its own modify; use the closure's argument instead")
  }

  @usableFromInline
  final func lockModifyLockAndRelock() {
    if let modifier {
      stopIfInOwnModify()
      // A thread must not wait for a suspended change that it began, which may need this very thread to go on.
      if modifier.task != nil, modifier.thread == Writer.current || (modifier.task != 0 && modifier.task == Self.task) {
        fatalError(
          "Observable: an \(typeName) was written during a change in place; around an await, change a local copy and assign it"
        )
      }
    }
    lock.unlock()
    modifyLock.lock()
    lock.lock()
  }

  /// Tells the present task from the others that are alive.
  static var task: Int { withUnsafeCurrentTask { $0?.hashValue } ?? 0 }

  /// Under the lock. Shuts other writers out until ``endModifying()``. Readers still get the state as it is.
  @inlinable @inline(__always)
  final func beginModifying(as modifier: Modifier) {
    if _slowPath(!modifyLock.tryLock()) { lockModifyLockAndRelock() }
    self.modifier = modifier
  }

  /// Under the lock.
  @inlinable @inline(__always)
  final func endModifying() {
    modifier = nil
    modifyLock.unlock()
  }

  /// The same for a change in place. Give the result to ``endInPlace(_:)``.
  @usableFromInline
  final func beginInPlace() -> Writer {
    let writer = Writer.current
    beginModifying(as: Modifier(thread: writer, task: Self.task))
    writer.with { _ = $0.inPlaceCount.add(1, ordering: .relaxed) }
    return writer.with { $0 }
  }

  @usableFromInline
  final func endInPlace(_ writer: Writer) {
    writer.inPlaceCount.subtract(1, ordering: .relaxed)
    endModifying()
  }

  /// Under the lock. Whether the change in place that is under way has led to this call.
  @usableFromInline
  final var isInOwnChangeInPlace: Bool { modifier.map { $0.task == Self.task && $0.thread == Writer.current } ?? false }

  /// Runs `body` with other writers shut out, and then calls `commitAndUnlock` under the lock, even if it has thrown.
  ///
  /// - Parameter read: Runs under the lock first.
  @inlinable @inline(__always)
  final func modify<Draft, Result, Failure>(
    read: () -> Draft, body: (inout Draft) throws(Failure) -> Result,
    commitAndUnlock: (Draft, Borrowed<Writer>) -> Void
  ) throws(Failure) -> Result {
    let writer = Writer.current
    let start = writer.with { $0.unsettled.count }
    lock.lock()
    beginModifying(as: Modifier(thread: writer, task: nil))
    var draft = read()
    lock.unlock()
    writer.with { $0.modifyDepth &+= 1 }
    defer {
      writer.with { $0.modifyDepth &-= 1 }
      lock.lock()
      endModifying()
      commitAndUnlock(draft, writer)
      writer.with { $0.settle(from: start) }
      extendLifetime(draft)  // Its deinit runs with the lock free.
    }
    return try body(&draft)
  }
}

/// A node whose values a store gives it.
@usableFromInline
class LeafNode<Value>: ValueNode<Value>, @unchecked Sendable {
  private let weakStore: Weak
  private let read: (Store, _ frozen: AnyObject?) -> Value

  /// A store's own node has no parent. Its others have that as their one input, which keeps them all in one graph.
  @usableFromInline
  init(of store: Store?, parent: Node? = nil, read: @escaping (Store, _ frozen: AnyObject?) -> Value) {
    weakStore = Weak(store)
    self.read = read
    super.init(.leaf, declared: parent.map { [$0] } ?? [])
  }

  override var source: AnyObject? { weakStore.object }

  override func makeCopy() -> Node { LeafNode(of: nil, read: read) }

  override func load(from store: AnyObject, frozen: AnyObject?) {
    (value, isStale) = (read(unsafeDowncast(store, to: Store.self), frozen), false)
  }

  /// The caller keeps the store alive.
  @usableFromInline
  final var latest: Value {
    let store = store!
    store.lockForReading()
    defer { store.lock.unlock() }
    return read(store, nil)
  }
}

extension Node {
  /// A leaf's store, unless that has been released.
  final var store: Store? { source.map { unsafeDowncast($0, to: Store.self) } }
}
