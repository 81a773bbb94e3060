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
    private let dropped: Atomic<Int> = Atomic(0)
    private let arrivals: Emitter<(Message, isForEveryKey: Bool)> = Emitter()
    private let report: @Sendable (NATSError) -> Void

    init(router: Router, limit: Int, problems: Emitter<NATSError>, report: @escaping @Sendable (NATSError) -> Void) {
      (self.limit, self.report) = (limit, report)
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
          problems.send(NATSError(.undecodable, "The subject \(message.subject.quoted) does not end in an escaped key"))
        }
      }.detach()
    }

    /// Only the C client's delivery thread calls it.
    func add(_ arrival: Client.Arrival) {
      if size.load(ordering: .relaxed) < limit {
        let message = arrival.copy()
        size.add(message.size, ordering: .relaxed)
        arrivals.send((message, arrival.isForEveryKey))
      } else if dropped.add(1, ordering: .relaxed).oldValue == 0 {
        // The delay makes one report of many drops.
        DispatchQueue.global().asyncAfter(deadline: .now() + 0.1) { [weak self] in self?.reportDrops() }
      }
    }

    private func reportDrops() {
      let count = dropped.exchange(0, ordering: .relaxed)
      if count > 0 {
        report(NATSError(.slowConsumer, "Dropped \(count) messages, since the handlers are \(limit) bytes behind"))
      }
    }

    /// Returns when the subscribers have had all that was added.
    func finish() async {
      reportDrops()
      await arrivals.finishAndWait()
    }
  }
#endif
