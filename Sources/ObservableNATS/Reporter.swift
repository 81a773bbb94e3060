#if NATS
  import Dispatch
  import Observable
  import Synchronization

  /// Runs the handlers of a connection's `state` and `problems` for threads that must not wait for them.
  final class Reporter: Sendable {
    let state: ObservableValue<NATSConnection.State> = ObservableValue(.connected)
    let problems: Emitter<NATSError> = Emitter()
    private let queue: DispatchQueue = DispatchQueue(label: "ObservableNATS.reporter")
    private let reports: Emitter<NATSError> = Emitter()
    private let dropped: Atomic<Int> = Atomic(0)

    init() {
      reports.events.subscribe(on: queue, bufferingPolicy: .bufferingNewest(1024)) { [problems] in problems.send($0) }
        .detach()
    }

    func report(_ problem: NATSError) { reports.send(problem) }

    func announce(_ new: NATSConnection.State) {
      queue.async { [state] in
        try? state.modify { if $0 == .closed { throw NATSError.closed } else { $0 = new } }
      }
    }

    /// The count waits here, and not among the reports, so that a slow handler of problems loses none of it.
    func countDrops(_ count: Int) {
      guard count > 0, dropped.add(count, ordering: .relaxed).oldValue == 0 else { return }
      // The delay makes one report of many drops.
      queue.asyncAfter(deadline: .now() + 0.1) { [weak self] in self?.reportDrops() }
    }

    /// Calls `completion` on its queue, when the handlers have had all that came before.
    func finish(completion: @escaping @Sendable () -> Void) async {
      await reports.finishAndWait()
      queue.async(execute: completion)
    }

    func reportDrops() {
      let count = dropped.exchange(0, ordering: .relaxed)
      if count > 0 {
        problems.send(NATSError(.slowConsumer, "Dropped \(count) messages: the handlers were too far behind"))
      }
    }
  }
#endif
