#if NATS
  import Dispatch
  import Observable
  import Synchronization

  /// Times out any number of outcomes with one timer. Starting and cancelling a timer for each would slow writes down.
  final class Deadlines: Sendable {
    private typealias Due = (outcome: Completion, deadline: DispatchTime)

    private let timeout: Duration
    private let state: Mutex<(entries: [ObjectIdentifier: Due], isArmed: Bool)> = Mutex(([:], false))

    init(timeout: Duration) { self.timeout = timeout }

    func add(_ outcome: Completion) {
      let deadline = DispatchTime.now() + timeout
      let wasArmed = state.withLock { state in
        state.entries[ObjectIdentifier(outcome)] = (outcome, deadline)
        defer { state.isArmed = true }
        return state.isArmed
      }
      if !wasArmed { arm(for: deadline) }
    }

    func remove(_ outcome: Completion) { state.withLock { $0.entries[ObjectIdentifier(outcome)] = nil } }

    private func arm(for deadline: DispatchTime) {
      DispatchQueue.global().asyncAfter(deadline: deadline) { [weak self] in self?.expire() }
    }

    private func expire() {
      let now = DispatchTime.now()
      let (expired, next) = state.withLock { state in
        let expired = state.entries.values.filter { $0.deadline <= now }
        state.entries = state.entries.filter { $0.value.deadline > now }
        state.isArmed = !state.entries.isEmpty
        return (expired, state.entries.values.map(\.deadline).min())
      }
      for entry in expired { entry.outcome.send(.timedOut(after: timeout)) }
      if let next { arm(for: next) }
    }
  }
#endif
