import Synchronization

/// Tells its subscribers when a key of a table gains its first subscription, and when it loses its last.
///
/// The table reports each such change as a flip, with no direction. Flips may be taken in any order and two of them undo
/// each other, so what is announced alternates and ends on the truth, and one entry at most waits for each key.
final class Demand<Key: Hashable & Sendable>: SerialQueue, @unchecked Sendable {
  typealias Change = (key: Key, isObserved: Bool)

  /// What is yet to be announced of one key.
  private struct Update {
    /// Its place in the order of arrival, from 1.
    let number: Int
    var isFlipped: Bool = false
    /// The key was finished. If it is wanted all the same, its feed must be stopped and started again.
    var wasFinished: Bool = false
  }

  private final class Watcher: KeyWatcher {
    let demand: Demand
    let unkeyed: Key?

    init(demand: Demand, unkeyed: Key?) { (self.demand, self.unkeyed) = (demand, unkeyed) }

    deinit { demand.change { $0.isClosed = true } }

    func keyDidChange(_ box: AnyKeyBox?) { demand.note(unkeyed ?? box!.key(as: Key.self), flips: true) }
  }

  private let table: ObserverTable<Change>
  private let isWatching: Atomic<Bool> = Atomic(false)
  // The lock guards these.
  private var updates: KeyedQueue<Key, Update> = KeyedQueue()
  private var lastNumber: Int = 0
  private var milestones: Milestones = Milestones()
  /// The keys for which `finish(key:)` is running, once for each call.
  private var finishing: [Key] = []
  private var isClosed: Bool = false
  private var hasJob: Bool = false
  /// What the subscribers have been told. Only jobs change it.
  private var observed: [Key: Void] = [:]

  init(backend: Backend) {
    table = ObserverTable(backend: backend)
    super.init(relief: .backgroundThread)
  }

  /// The first call begins to watch the source's table.
  func connect<Message>(
    _ sink: Sink<Change>, for subscription: Subscription, watching source: borrowing ObserverTable<Message>,
    unkeyed: Key?
  ) {
    if !isWatching.exchange(true, ordering: .relaxed) { source.watch(Watcher(demand: self, unkeyed: unkeyed)) }
    subscription.add(sourceStage: stage)
    subscription.add(sourceStage: { [weak self] in self?.latchForUpdates })
    let listener = Listener()
    guard let registration = subscription.register(listener.guarding(sink), in: table) else { return }
    lock.lock()
    post(joinOf: listener, .chore) { [self] in for key in observed.keys { registration.send((key, true) as Change) } }
    settleAndUnlock(.chore, by: Writer.current)
    extendLifetime(listener)
  }

  /// `body` is to end the key.
  func finish(_ key: Key, _ body: () -> Void) {
    guard key == key else { return body() }  // Such as NaN, which could not be found again.
    lock.withLock { finishing.append(key) }
    note(key, flips: false)
    body()
    _ = lock.withLock { finishing.firstIndex(of: key).map { finishing.remove(at: $0) } }
  }

  private var latchForUpdates: Latch? { lock.withLock { hasJob ? milestones.latch(at: lastNumber) : nil } }

  private func note(_ key: Key, flips: Bool) {
    var undone: KeyedQueue<Key, Update>.Entry?
    change { _ in
      guard flips || updates[key] != nil else { return }
      lastNumber += 1
      var update = updates[key] ?? Update(number: lastNumber)
      update.isFlipped = update.isFlipped != flips
      update.wasFinished = update.wasFinished || (finishing.contains(key) && observed[key] != nil)
      updates.updateValue(update, forKey: key)
      if !update.isFlipped, !update.wasFinished { undone = updates.remove(key) }
    }
    extendLifetime(undone)  // A key's deinit runs with the lock free.
  }

  private func change(_ body: (Demand) -> Void) {
    lock.lock()
    body(self)
    if exchange(&hasJob, with: true) { lock.unlock() } else { runAndUnlock(.chore, announceOne) }
  }

  /// A job announces one key, so that whoever is the runner can soon leave.
  private func announceOne() {
    announceFirstUpdate()
    lock.lock()
    let reached = milestones.remove(through: updates.firstValue.map { $0.number - 1 } ?? lastNumber)
    hasJob = updates.count > 0
    let isOver = isClosed && !hasJob
    if hasJob { runAndUnlock(.chore, announceOne) } else { lock.unlock() }
    if isOver { table.close() }
    for latch in reached { latch.open() }
  }

  private func announceFirstUpdate() {
    lock.lock()
    guard let (key, update) = updates.popFirst() else { return lock.unlock() }
    let old = observed.index(forKey: key).map { observed.remove(at: $0) }
    let isObserved = (old != nil) != update.isFlipped
    if isObserved { observed[key] = () } else { observed.shrinkIfSparse() }
    lock.unlock()
    if !update.isFlipped { table.send((key, false)) }
    table.send((key, isObserved))
    extendLifetime(old)
  }
}
