#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// The bounded buffer between the C client and one connection's subscribers.
  ///
  /// The C client has one delivery thread for the whole process, and a limit for each subscription. With this between, a
  /// slow handler holds back only its own connection, and one limit covers any number of keys.
  final class Inbox: @unchecked Sendable {
    /// What has had its turn. It is an object of its own, so that the two threads do not write to one cache line.
    private final class Progress: Sendable {
      let count: Atomic<Int> = Atomic(0)
      let size: Atomic<Int> = Atomic(0)
    }

    /// Where immediate handlers get what comes from elsewhere.
    let queue: DispatchQueue = DispatchQueue(label: "ObservableNATS.inbox")
    private let limit: Int
    /// With the totals of all that was ever added, and the size of what had had its turn at the last look.
    private let waiting: Mutex<(batch: Client.Batch, count: Int, size: Int, freed: Int)> = Mutex((.init(), 0, 0, 0))
    private let progress: Progress = Progress()
    private let reporter: Reporter
    private weak var router: Router?

    /// How many messages wait.
    var count: Int { waiting.withLock { $0.count - progress.count.load(ordering: .relaxed) } }

    init(router: Router, limit: Int, reporter: Reporter) {
      (self.router, self.limit, self.reporter) = (router, limit, reporter)
    }

    /// Only the C client's delivery thread calls it.
    func add(_ arrival: Client.Arrival) {
      let length: Int? = waiting.withLock {
        if $0.size - $0.freed >= limit { $0.freed = progress.size.load(ordering: .relaxed) }
        guard $0.size - $0.freed < limit else { return nil }
        $0.batch.append(arrival)
        ($0.count, $0.size) = ($0.count + 1, $0.size + $0.batch.places.last!.size)
        return $0.batch.places.count
      }
      if length == nil { reporter.countDrops(1) }
      if length == 1 { queue.async { self.deliver() } }
    }

    /// Calls `completion` when the subscribers have had all that was added.
    func finish(completion: @escaping @Sendable () -> Void) { queue.async(execute: completion) }

    private func deliver() {
      let (batch, progress) = (waiting.withLock { $0.batch.take() }, progress)
      // Without one, the connection is closing and has no subscribers.
      let router = router ?? Router()
      var parcel = Parcel(Message(subject: "", payload: Data()))
      for place in batch.places {
        progress.count.add(1, ordering: .relaxed)
        progress.size.add(place.size, ordering: .relaxed)
        if !isKnownUniquelyReferenced(&parcel) { parcel = Parcel(parcel.message) }
        (parcel.reader, parcel.reading) = (0, nil)
        batch.copy(place, to: &parcel.message)
        if !place.isForEveryKey {
          router.send(parcel, key: parcel.message.subject)
        } else if let (wildcard, key) = Namespace.parse(parcel.message.subject) {
          parcel.key = key
          router.send(parcel, key: wildcard)
        } else {
          reporter.problems.send(.misspelt(parcel.message.subject))
        }
      }
    }
  }
#endif
