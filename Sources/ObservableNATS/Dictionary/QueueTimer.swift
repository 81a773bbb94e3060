#if NATS
  import Dispatch

  /// A timer with one action at a time. Only its queue touches it.
  final class QueueTimer {
    private let source: any DispatchSourceTimer

    init(on queue: DispatchQueue) {
      source = DispatchSource.makeTimerSource(queue: queue)
      source.activate()
    }

    deinit { source.cancel() }

    func start(at time: DispatchTime, every period: Duration? = nil, _ action: @escaping @Sendable () -> Void) {
      source.setEventHandler(handler: action)
      source.schedule(deadline: time, repeating: period.map { $0 / .seconds(1) } ?? .infinity)
    }

    func stop() { start(at: .distantFuture) {} }
  }
#endif
