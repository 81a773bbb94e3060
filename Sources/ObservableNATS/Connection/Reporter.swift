#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// Runs the handlers of a connection's `state` and `problems` for threads that must not wait for them.
  @usableFromInline
  final class Reporter: Sendable {
    let state: ObservableValue<NATSConnection.State> = ObservableValue(.connected)
    let problems: Emitter<NATSError> = Emitter()
    private let queue: DispatchQueue = DispatchQueue(label: "ObservableNATS.reporter")
    private let reports: Emitter<NATSError> = Emitter()
    private let dropped: Atomic<Int> = Atomic(0)

    init() {
      reports.events.subscribe(on: queue, bufferingPolicy: .bufferingNewest(1024)) { [problems] in
        Self.send($0, to: problems)
      }
      .detach()
    }

    /// For a thread that may run the handlers.
    @usableFromInline
    func send(_ problem: NATSError) { Self.send(problem, to: problems) }

    private static func send(_ problem: NATSError, to problems: Emitter<NATSError>) {
      if problems.observerCount > 0 { problems.send(problem) } else { StandardError.write(problem) }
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
        send(
          NATSError(
            .slowConsumer, "Dropped \(count) messages: the handlers were too far behind, or had left their group"))
      }
    }
  }

  /// Where a problem goes that has no subscriber. The whole process writes ten lines in a minute at most.
  private enum StandardError {
    private static let minute: Mutex<(end: ContinuousClock.Instant, count: Int)> = Mutex((.now, 0))

    static func write(_ problem: NATSError) {
      let count = minute.withLock {
        $0 = $0.end > .now ? ($0.end, $0.count + 1) : (.now + .seconds(60), 1)
        return $0.count
      }
      guard count <= 10 else { return }
      let more =
        count == 10 ? ". This minute's other problems are left out; subscribe to `problems` to get them all" : ""
      try? FileHandle.standardError.write(contentsOf: Data("ObservableNATS: \(problem)\(more)\n".utf8))
    }
  }
#endif
