import Dispatch
import Synchronization

/// Tells its subscribers when a key of an emitter gains its first subscription, and when it loses its last.
///
/// The table reports each such change as a flip, with no direction. Flips may be taken in any order and two of them undo
/// each other, so what is announced alternates and ends on the truth, and at most one waits for each key. Whoever
/// brings work while nobody is announcing does it, with no lock held.
final class Demand<Key: Hashable & Sendable>: @unchecked Sendable {
  typealias Change = (key: Key, isObserved: Bool)

  /// Hears changes once it has been told what is observed already. Only the announcer touches `hasJoined`.
  private final class Listener: @unchecked Sendable {
    var hasJoined: Bool = false
  }

  private struct Work {
    /// Each with its place in the order of arrival.
    var flips: [Key: Int] = [:]
    var newcomers: [(Listener, any Registration)] = []
    var isLast: Bool = false

    var isEmpty: Bool { flips.isEmpty && newcomers.isEmpty && !isLast }
  }

  private final class Watcher: KeyWatcher {
    let demand: Demand
    let key: (AnyKeyBox?) -> Key

    init(demand: Demand, key: @escaping (AnyKeyBox?) -> Key) { (self.demand, self.key) = (demand, key) }

    deinit { demand.add { $0.isLast = true } }

    func keyDidChange(_ box: AnyKeyBox?) { demand.flip(key(box)) }
  }

  /// A caller does this many rounds of others' work, and then leaves the rest to a background thread.
  private static var mostRounds: Int { 64 }

  let subscribers: Subscribers<Change>
  private let isWatching: Atomic<Bool> = Atomic(false)
  private let lock: Lock = Lock()
  private var work: Work = Work()
  private var flipCount: Int = 0
  private var isAnnouncing: Bool = false
  /// Only the announcer touches it.
  private var observed: [Key: Void] = [:]

  init(backend: Backend) { subscribers = Subscribers(backend: backend) }

  /// Only the first call counts.
  func watch<Message>(_ table: borrowing ObserverTable<Message>, key: @escaping (AnyKeyBox?) -> Key) {
    if !isWatching.exchange(true, ordering: .relaxed) { table.watch(Watcher(demand: self, key: key)) }
  }

  func connect(_ sink: Sink<Change>, _ wiring: inout Wiring) {
    let listener = Listener()
    guard let feeder = subscribers.connect(Sink { if listener.hasJoined { sink.call($0) } }, &wiring) else { return }
    add { $0.newcomers.append((listener, feeder)) }
  }

  private func flip(_ key: Key) {
    var undone: (key: Key, value: Int)?
    add { work in
      flipCount += 1
      if let index = work.flips.index(forKey: key) {
        undone = work.flips.remove(at: index)
      } else {
        work.flips[key] = flipCount
      }
    }
    extendLifetime(undone)  // A key's deinit runs with the lock free.
  }

  private func add(_ change: (inout Work) -> Void) {
    let isFirst = lock.withLock {
      change(&work)
      defer { isAnnouncing = true }
      return !isAnnouncing
    }
    if isFirst { announce() }
  }

  private func announce() {
    for _ in 0..<Self.mostRounds {
      var round = Work()
      lock.withLock {
        swap(&round, &work)
        isAnnouncing = !round.isEmpty
      }
      guard !round.isEmpty else { return }
      for (listener, feeder) in round.newcomers {
        listener.hasJoined = true
        for key in observed.keys { feeder.send((key, true) as Change) }
      }
      for (key, _) in round.flips.sorted(by: { $0.value < $1.value }) {
        let isObserved = observed.removeValue(forKey: key) == nil
        if isObserved { observed[key] = () }
        subscribers.table.send((key, isObserved))
      }
      observed.shrinkIfSparse()
      if round.isLast { subscribers.table.close() }
    }
    DispatchQueue.global().async { self.announce() }
  }
}
