#if NATS
  import Dispatch
  import Observable
  import Synchronization

  /// The bounded buffer between the C client and one connection's subscribers.
  ///
  /// The C client has one delivery thread for the whole process, and a limit for each subscription. With this between, a
  /// slow handler holds back only its own connection, and one limit covers any number of keys.
  final class Inbox: Sendable {
    private let limit: Int
    private let size: Atomic<Int> = Atomic(0)
    private let arrivals: Emitter<(Message, isForEveryKey: Bool)> = Emitter()
    private let reporter: Reporter

    init(router: Router, limit: Int, reporter: Reporter) {
      (self.limit, self.reporter) = (limit, reporter)
      let queue = DispatchQueue(label: "ObservableNATS.inbox")
      arrivals.events.subscribe(on: queue) { [weak self, weak router] message, isForEveryKey in
        self?.size.subtract(message.size, ordering: .relaxed)
        let parcel = Parcel(message)
        if !isForEveryKey {
          router?.send(parcel, key: message.subject)
        } else if let (wildcard, key) = Namespace.parse(message.subject) {
          parcel.key = key
          router?.send(parcel, key: wildcard)
        } else {
          reporter.problems.send(
            NATSError(.undecodable, "The subject \(message.subject.quoted) does not end in an escaped key"))
        }
      }.detach()
    }

    /// Only the C client's delivery thread calls it.
    func add(_ arrival: Client.Arrival) {
      guard size.load(ordering: .relaxed) < limit else { return reporter.countDrops(1) }
      let message = arrival.copy()
      size.add(message.size, ordering: .relaxed)
      arrivals.send((message, arrival.isForEveryKey))
    }

    /// Returns when the subscribers have had all that was added.
    func finish() async { await arrivals.finishAndWait() }
  }
#endif
