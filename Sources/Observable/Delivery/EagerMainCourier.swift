import Synchronization

/// The courier of one `subscribeOnMain` handler. It calls at once if the sender is on the main actor and that
/// would overtake nothing, and else queues.
final class EagerMainCourier: Courier {
  private let mayNest: Bool
  private let waitingCount: Atomic<Int> = Atomic(0)

  /// - Parameter mayNest: Whether a call may begin inside a queued one.
  init(mayNest: Bool) { self.mayNest = mayNest }

  func deliver(_ call: @escaping () -> Void) {
    if MainCourier.isCurrent, waitingCount.load(ordering: .acquiring) == 0 { return call() }
    waitingCount.add(1, ordering: .acquiringAndReleasing)
    MainCourier.shared.deliver { [self] in
      if mayNest { waitingCount.subtract(1, ordering: .releasing) }
      call()
      if !mayNest { waitingCount.subtract(1, ordering: .releasing) }
    }
  }
}
