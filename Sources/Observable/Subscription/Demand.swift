import Synchronization

/// Tells its subscribers when a key of a table gains its first subscription, and when it loses its last.
///
/// The table reports each such change as a flip, with no direction. Flips may be taken in any order and two of them undo
/// each other, so what is announced alternates and ends on the truth, and one entry at most waits for each key.
final class Demand<Key: Hashable & Sendable>: SerialQueue, @unchecked Sendable {
  typealias Change = (key: Key, isObserved: Bool)

  private struct News {
    /// Its place in the order of arrival.
    let place: Int
    var isFlipped: Bool = false
    /// The key was finished. If it is wanted all the same, its feed must be stopped and started again.
    var wasFinished: Bool = false
  }

  private final class Watcher: KeyWatcher {
    let demand: Demand
    let key: (AnyKeyBox?) -> Key

    init(demand: Demand, key: @escaping (AnyKeyBox?) -> Key) { (self.demand, self.key) = (demand, key) }

    deinit { demand.change { $0.isClosed = true } }

    func keyDidChange(_ box: AnyKeyBox?) { demand.note(key(box), flips: true) }
  }

  let subscribers: Subscribers<Change>
  private let isWatching: Atomic<Bool> = Atomic(false)
  // The lock guards these.
  private var news: [Key: News] = [:]
  private var newsCount: Int = 0
  /// The keys for which `finish(key:)` is running, once for each call.
  private var finishing: [Key] = []
  private var isClosed: Bool = false
  private var hasJob: Bool = false
  /// They go when the present news has been announced.
  private var holds: [AnyObject] = []
  /// What is observed once `unsent` has been sent. Only jobs change it.
  private var observed: [Key: Void] = [:]
  /// Only jobs touch these. The first is in reverse.
  private var unsent: [Change] = []
  private var holdsOfUnsent: [AnyObject] = []
  private var announced: [Key: Void] = [:]

  init(backend: Backend) {
    subscribers = Subscribers(backend: backend)
    super.init()
  }

  override var restsOnBackground: Bool { true }

  override func holdDuringBacklog(_ object: AnyObject) { change { $0.holds.append(object) } }

  /// The first call begins to watch the table.
  func connect<Message>(
    _ sink: Sink<Change>, to table: borrowing ObserverTable<Message>, key: @escaping (AnyKeyBox?) -> Key,
    _ wiring: inout Wiring
  ) {
    if !isWatching.exchange(true, ordering: .relaxed) { table.watch(Watcher(demand: self, key: key)) }
    let listener = Listener()
    guard let feeder = subscribers.connect(listener.guarding(sink), &wiring) else { return }
    wiring.add(self)
    lock.lock()
    runAndUnlock(.chore) { [self] in
      listener.hasJoined = true
      for key in announced.keys { feeder.send((key, true) as Change) }
    }
  }

  /// `body` is to end the key.
  func finish(_ key: Key, _ body: () -> Void) {
    guard key == key else { return body() }  // Such as NaN, which could not be found again.
    lock.withLock { finishing.append(key) }
    note(key, flips: false)
    body()
    _ = lock.withLock { finishing.firstIndex(of: key).map { finishing.remove(at: $0) } }
  }

  private func note(_ key: Key, flips: Bool) {
    var undone: (key: Key, value: News)?
    change { _ in
      guard flips || news[key] != nil else { return }
      newsCount += 1
      var entry = news[key] ?? News(place: newsCount)
      entry.isFlipped = entry.isFlipped != flips
      entry.wasFinished = entry.wasFinished || (finishing.contains(key) && observed[key] != nil)
      news[key] = entry
      if !entry.isFlipped, !entry.wasFinished { undone = news.index(forKey: key).map { news.remove(at: $0) } }
    }
    extendLifetime(undone)  // A key's deinit runs with the lock free.
  }

  private func change(_ body: (Demand) -> Void) {
    lock.lock()
    body(self)
    if exchange(&hasJob, with: true) { lock.unlock() } else { runAndUnlock(.chore, announceOne) }
  }

  /// A job is one call, so that whoever is the runner can soon leave.
  private func announceOne() {
    if unsent.isEmpty { takeNews() }
    if let change = unsent.popLast() {
      announced[change.key] = change.isObserved ? () : nil
      announced.shrinkIfSparse()
      subscribers.table.send(change)
    }
    if unsent.isEmpty { (unsent, holdsOfUnsent) = ([], []) }
    lock.lock()
    hasJob = !unsent.isEmpty || !news.isEmpty || !holds.isEmpty
    if hasJob { return runAndUnlock(.chore, announceOne) }
    let isOver = isClosed
    lock.unlock()
    if isOver { subscribers.table.close() }
  }

  private func takeNews() {
    // `announced` keeps each key that leaves `observed` here, so no key's deinit runs under the lock.
    let taken = lock.withLock {
      for (key, entry) in news.sorted(by: { $0.value.place < $1.value.place }) {
        let wasObserved = observed[key] != nil
        unsent += entry.isFlipped ? [(key, !wasObserved)] : [(key, false), (key, true)]
        if entry.isFlipped { observed[key] = wasObserved ? nil : () }
      }
      observed.shrinkIfSparse()
      swap(&holds, &holdsOfUnsent)
      return exchange(&news, with: [:])
    }
    unsent.reverse()
    extendLifetime(taken)
  }
}
