#if NATS
  import Dispatch
  import Observable
  import Synchronization

  /// The bounded buffer between the C client and one connection's subscribers.
  ///
  /// The C client has one delivery thread for the whole process, and a limit for each subscription. With this between, a
  /// slow handler holds back only its own connection, and one limit covers any number of keys.
  final class Inbox: @unchecked Sendable {
    /// Where immediate handlers get what comes from elsewhere.
    let queue: DispatchQueue = DispatchQueue(label: "ObservableNATS.inbox")
    private let limit: Int
    private let size: Atomic<Int> = Atomic(0)
    private let waiting: Mutex<Client.Batch> = Mutex(Client.Batch())
    /// How many messages of the batch in hand have not had their turn.
    private let left: Atomic<Int> = Atomic(0)
    private let reporter: Reporter
    private weak var router: Router?

    /// How many messages wait.
    var count: Int { waiting.withLock { $0.places.count } + left.load(ordering: .relaxed) }

    init(router: Router, limit: Int, reporter: Reporter) {
      (self.router, self.limit, self.reporter) = (router, limit, reporter)
    }

    /// Only the C client's delivery thread calls it.
    func add(_ arrival: Client.Arrival) {
      guard size.load(ordering: .relaxed) < limit else { return reporter.countDrops(1) }
      let isFirst = waiting.withLock { batch in
        batch.append(arrival)
        size.add(batch.places.last!.size, ordering: .relaxed)
        return batch.places.count == 1
      }
      if isFirst { queue.async { self.deliver() } }
    }

    /// Calls `completion` when the subscribers have had all that was added.
    func finish(completion: @escaping @Sendable () -> Void) { queue.async(execute: completion) }

    private func deliver() {
      let (batch, router) = (waiting.withLock { $0.take() }, router)
      for (index, place) in batch.places.enumerated() {
        left.store(batch.places.count - index - 1, ordering: .relaxed)
        size.subtract(place.size, ordering: .relaxed)
        let parcel = Parcel(batch[place])
        if !place.isForEveryKey {
          router?.send(parcel, key: parcel.message.subject)
        } else if let (wildcard, key) = Namespace.parse(parcel.message.subject) {
          parcel.key = key
          router?.send(parcel, key: wildcard)
        } else {
          reporter.problems.send(.misspelt(parcel.message.subject))
        }
      }
    }
  }
#endif
