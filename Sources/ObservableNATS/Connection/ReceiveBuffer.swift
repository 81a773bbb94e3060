#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// The bounded buffer between the C client and one connection's subscribers.
  ///
  /// The C client has one delivery thread for the whole process, and a limit for each subscription. With this between, a
  /// slow handler holds back only its own connection, and one limit covers any number of keys.
  final class ReceiveBuffer: @unchecked Sendable {
    /// What has had its turn. It is an object of its own, so that the two threads do not write to one cache line.
    private final class Handled: Sendable {
      let count: Atomic<Int> = Atomic(0)
      let size: Atomic<Int> = Atomic(0)
    }

    /// For what has left this buffer, but still waits.
    let budget: Budget
    /// Until someone asks for patterns, no key need be matched.
    let mayObservePatterns: Atomic<Bool> = Atomic(false)
    /// Where immediate handlers get what comes from elsewhere.
    private let queue: DispatchQueue = DispatchQueue(label: "ObservableNATS.handlers")
    /// With the totals of all that was ever added, and the size of what had had its turn at the last look.
    private let waiting: Mutex<(batch: MessageBatch, count: Int, size: Int, freed: Int)> = Mutex((.init(), 0, 0, 0))
    private let handled: Handled = Handled()
    private let reporter: Reporter
    private weak var router: Router?

    /// How many messages wait.
    var count: Int { waiting.withLock { $0.count - handledCount } }
    var handledCount: Int { handled.count.load(ordering: .relaxed) }

    init(router: Router, limit: Int, reporter: Reporter) {
      (self.router, budget, self.reporter) = (router, Budget(limit: limit), reporter)
    }

    /// Only the C client's delivery thread calls it.
    func add(_ arrival: Client.Arrival) {
      let room = budget.limit - budget.used
      let length: Int? = waiting.withLock {
        if $0.size - $0.freed >= room { $0.freed = handled.size.load(ordering: .relaxed) }
        guard $0.size - $0.freed < room else { return nil }
        $0.batch.append(arrival)
        ($0.count, $0.size) = ($0.count + 1, $0.size + $0.batch.spans.last!.size)
        return $0.batch.spans.count
      }
      if length == nil { reporter.countDrops(1) }
      if length == 1 { queue.async { self.deliver() } }
    }

    /// Calls `action` when the subscribers have had all that was added.
    func afterDelivery(_ action: @escaping @Sendable () -> Void) { queue.async(execute: action) }

    /// Keeps the object until then.
    func hold(_ object: any AnyObject & Sendable) { afterDelivery { extendLifetime(object) } }

    private func deliver() {
      let (batch, handled, meter) = (waiting.withLock { $0.batch.take() }, handled, Budget.Meter(budget))
      // Without one, the connection is closing and has no subscribers.
      let router = router ?? Router()
      var parcel = Parcel(Message(subject: "", payload: Data()))
      Metering.run(with: meter) {
        for span in batch.spans {
          handled.count.add(1, ordering: .relaxed)
          handled.size.add(span.size, ordering: .relaxed)
          meter.beginMessage(size: span.size)
          if !isKnownUniquelyReferenced(&parcel) { parcel = Parcel(parcel.message) }
          (parcel.reader, parcel.reading) = (0, nil)
          batch.copy(span, to: &parcel.message)
          route(parcel, member: batch.member(of: span), isForEveryKey: span.isForEveryKey, through: router)
        }
      }
    }

    @inline(__always)
    private func route(_ parcel: Parcel, member: String?, isForEveryKey: Bool, through router: Router) {
      if !isForEveryKey {
        router.send(parcel, key: member ?? parcel.message.subject)
      } else if let (wildcard, key) = Namespace.parse(parcel.message.subject) {
        parcel.key = key
        if member == nil, mayObservePatterns.load(ordering: .relaxed) {
          router.send(parcel, key: Namespace.topic(key, wildcard: wildcard))
        }
        router.send(parcel, key: member ?? wildcard)
      } else {
        return reporter.send(.misspelt(parcel.message.subject))
      }
      // Nobody has read it, so the member has been cancelled. No other member gets it.
      if member != nil, parcel.reader == 0 { reporter.countDrops(1) }
    }
  }
#endif
