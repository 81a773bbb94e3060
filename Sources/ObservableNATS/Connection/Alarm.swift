#if NATS
  import Dispatch
  import Synchronization

  /// Wakes one thread. Rings that come while it is awake count as one.
  final class Alarm: Sendable {
    private let isRinging: Atomic<Bool> = Atomic(false)
    private let semaphore: DispatchSemaphore = DispatchSemaphore(value: 0)

    func ring() {
      if !isRinging.exchange(true, ordering: .acquiringAndReleasing) { semaphore.signal() }
    }

    func wait(until deadline: DispatchTime) {
      guard semaphore.wait(timeout: deadline) == .success else { return }
      _ = isRinging.exchange(false, ordering: .acquiringAndReleasing)
    }
  }
#endif
