import Synchronization

/// What a box and a dictionary have in common: state under a lock, whose changes are sent in the order of making,
/// each in a job of its own. A subclass has the state and the subscribers.
@usableFromInline
class Store: SerialQueue, @unchecked Sendable {
  let backend: Backend
  /// Held throughout a `modify`, and taken before `lock`.
  @usableFromInline
  let modifyLock: Lock = Lock()
  private let lazyFormula: LazyReference<Formula> = LazyReference()

  // The lock guards these. No code of the client's runs under it, but for a key's hashing and comparing.
  @usableFromInline @exclusivity(unchecked)
  final var version: Int = 0
  @usableFromInline @exclusivity(unchecked)
  final var modifier: Borrowed<Writer>?
  /// Present while a derived value follows it.
  @usableFromInline @exclusivity(unchecked)
  final var feed: Feed?
  @exclusivity(unchecked) private var isFinished: Bool = false

  @usableFromInline
  init(backend: Backend) {
    self.backend = backend
    super.init()
  }

  deinit { feed?.end() }

  // MARK: For subclasses

  /// For messages.
  var typeName: String { preconditionFailure("Subclasses override this") }

  /// A cell with the present state.
  func makeCellUnderLock() -> Cell { preconditionFailure("Subclasses override this") }

  func closeTables() {}

  /// Lets the source find a subscription to a value that is derived from it.
  func list(_ subscription: Subscription) {}

  // MARK: Locking

  @inlinable @inline(__always)
  final func lockForReading() {
    lock.lock()
    if _slowPath(modifier != nil) { stopIfModifier() }
  }

  /// Waits for another thread's `modify`.
  @inlinable @inline(__always)
  final func lockForWriting() {
    lockForReading()
    if _slowPath(modifier != nil) {
      lock.unlock()
      modifyLock.withLock { lock.lock() }
    }
  }

  @usableFromInline
  final func stopIfModifier() {
    guard modifier == Writer.current else { return }
    fatalError("Observable: an \(typeName) was used inside its own modify; use the closure's argument instead")
  }

  @usableFromInline
  final func stopIfModifying() {
    lockForReading()
    lock.unlock()
  }

  /// Shuts other writers out until ``endModifyingAndLock(by:)``. Readers still get the state as it is.
  @inlinable @inline(__always)
  final func beginModifying<State>(by writer: Borrowed<Writer>, read: () -> State) -> State {
    if writer.with({ $0.modifyDepth }) > 0 { stopIfModifying() }
    writer.with { $0.modifyDepth += 1 }
    modifyLock.lock()
    return lock.withLock {
      modifier = writer
      return read()
    }
  }

  @inlinable @inline(__always)
  final func endModifyingAndLock(by writer: Borrowed<Writer>) {
    writer.with { $0.modifyDepth -= 1 }
    lock.lock()
    modifier = nil
    modifyLock.unlock()
  }

  // MARK: Changing

  /// Gives a change that has just been made its number, which only a feed needs.
  @inlinable @inline(__always)
  final func countChange() -> Int {
    version &+= 1
    feed?.committed.store(version, ordering: .releasing)
    return version
  }

  /// `now` sends the change, and `later` makes a closure that does. Both are to pass it to `feed` if there is one.
  @inlinable @inline(__always)
  final func publishAndUnlock(by writer: Borrowed<Writer>, now: () -> Void, later: () -> () -> Void) {
    runAndUnlock(.write, by: writer, now: now, later: later)
    extendLifetime(self)  // A callback may release the source.
  }

  /// Ends the subscriptions, after the changes so far. The state can still be read and written.
  final func finish() {
    lockForReading()
    isFinished = true
    runAndUnlock(.write) { [self, feed] in
      feed?.end()
      closeTables()
    }
  }

  // MARK: Subscribing

  /// Lets a subscriber hear each change from now on.
  @usableFromInline
  final func join(_ listener: Listener) {
    lockForReading()
    guard runner == nil else { return runAndUnlock(.chore) { listener.hasJoined = true } }
    listener.hasJoined = true
    lock.unlock()
  }

  /// The same, after the present state.
  ///
  /// - Parameters:
  ///   - fallback: Gets the state at once, if there is no registration or the source has finished.
  ///   - read: Runs under the lock.
  ///   - send: Gives the state to the registration, in its turn.
  final func join<State>(
    _ listener: Listener, _ registration: (any Registration)?, fallback: Sink<State>, read: () -> State,
    send: @escaping (any Registration, State) -> Void
  ) {
    lockForReading()
    let state = read()
    defer { extendLifetime((state, self)) }
    guard let registration, !isFinished else {
      lock.unlock()
      let nested = NestedCall()
      fallback.call(state)
      return nested.end()
    }
    runAndUnlock(.write) {
      listener.hasJoined = true
      send(registration, state)
    }
  }

  // MARK: Derived values

  /// What they stand on. It does not keep the store.
  @usableFromInline
  final var formula: Formula { lazyFormula.value { Formula(of: self) } }

  /// A live one is fed each later change.
  final func makeCell(isLive: Bool) -> Cell {
    lockForReading()
    defer { lock.unlock() }
    let cell = makeCellUnderLock()
    (cell.isStale, cell.isEnded) = (false, isFinished)
    if isLive {
      cell.feed = Feed(cell: cell, version: version)
      feed = cell.feed  // An earlier one is on its way out, and is kept until it has been stopped.
    }
    return cell
  }

  final func stop(_ feed: Feed) { lock.withLock { if self.feed === feed { self.feed = nil } } }

  final var outlets: [Outlet] { Outlet.all(after: lock.withLock { feed }) }

  /// Where a change waits before it reaches a subscription: in this queue, and then in the graph's.
  final var stages: [Latch.Stage] {
    [stage, { [self] in lock.withLock { feed }.flatMap { Graph.locked(for: $0.cell).latchAndUnlock() } }]
  }
}
