import Synchronization

/// What a box and a dictionary have in common: state under a lock, whose changes are numbered, and are sent in that
/// order, each in a round of its own. A subclass has the state and the subscribers.
@usableFromInline
class ChangeChain: Sequencer, @unchecked Sendable {
  /// The version at which a subscription began. It gets no earlier change that is still in the backlog.
  @usableFromInline
  class Start: @unchecked Sendable {
    /// The version of a message that is for one subscriber alone, such as its initial value.
    @inlinable
    static var personal: Int { .max }

    @usableFromInline
    let version: Atomic<Int> = Atomic(.max - 1)
    private let didEnd: (@Sendable () -> Void)?

    /// The subscription's handler holds it, so it goes with that.
    @usableFromInline
    init(didEnd: (@Sendable () -> Void)? = nil) { self.didEnd = didEnd }

    deinit { didEnd?() }

    @inlinable @inline(__always)
    final func admits(_ version: Int) -> Bool { version > self.version.load(ordering: .relaxed) }
  }

  /// How many changes wait in some chain's backlog to be fed to a graph.
  static let unfedCount: Atomic<Int> = Atomic(0)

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

  /// Where the handlers of derived values are listed, if the source can wait for them.
  var rosterOfDerived: Roster? { nil }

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

  /// Gives a change that has just been made its number.
  @inlinable @inline(__always)
  final func countChange() -> Int {
    version &+= 1
    feed?.committed.store(version, ordering: .releasing)
    return version
  }

  /// `now` sends the change, and `later` makes a closure that does. Both are to pass it to `feed` if there is one.
  @inlinable @inline(__always)
  final func publishAndUnlock(by writer: Borrowed<Writer>, now: () -> Void, later: () -> () -> Void) {
    runAndUnlock(.write, by: writer, now: now) { feed == nil ? later() : Self.countedAsUnfed(later()) }
    extendLifetime(self)  // A callback may release the source.
  }

  @usableFromInline
  static func countedAsUnfed(_ round: @escaping () -> Void) -> () -> Void {
    unfedCount.add(1, ordering: .relaxed)
    return {
      round()
      unfedCount.subtract(1, ordering: .releasing)
    }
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

  /// Lets a subscription hear each change from now on.
  ///
  /// Its registration is made first, since that may run a deinit. Every change after `start` then finds it.
  final func begin(at start: Start) {
    lockForReading()
    start.version.store(version, ordering: .relaxed)
    lock.unlock()
  }

  /// The same, after the present state.
  ///
  /// - Parameters:
  ///   - read: Runs under the lock.
  ///   - send: Gives the state to the registration, in its turn.
  ///   - fallback: Gives it to the subscription now, if there is no registration or the source has finished.
  final func begin<State>(
    at start: Start, _ registration: (any Registration)?, read: () -> State,
    send: @escaping (any Registration, State) -> Void, fallback: (State) -> Void
  ) {
    lockForReading()
    let state = read()
    defer { extendLifetime((state, self)) }
    guard let registration, !isFinished else {
      lock.unlock()
      let nested = NestedCall()
      fallback(state)
      return nested.end()
    }
    start.version.store(version, ordering: .relaxed)
    runAndUnlock(.write) { send(registration, state) }
  }

  // MARK: Derived values

  /// What they stand on. It does not keep the chain.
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

  /// Also ends the owner's subscriptions to the values that are derived from this chain, or cancels such a token.
  final func unsubscribeFromDerived(_ ownerOrToken: AnyObject) {
    stopIfModifying()
    if lazyFormula.isMade { Outlet.unsubscribe(ownerOrToken, behind: self) }
  }
}
