import Dispatch

/// A lock for very short sections, made of Dispatch's semaphores.
///
/// A semaphore hands itself to the thread that has waited longest, which must first wake up. Once two threads
/// share one, every turn then costs a context switch. So nobody queues for this lock: a thread that finds it taken
/// tries a few more times, and then naps.
struct DispatchLock: Sendable {
  private static let neverSignalled: DispatchSemaphore = DispatchSemaphore(value: 0)

  private let gate: DispatchSemaphore = DispatchSemaphore(value: 1)

  @inline(__always)
  func lock() {
    if !tryLock() { lockAfterContention() }
  }

  func unlock() { gate.signal() }

  /// An uptime of zero means "do not wait", and reads no clock.
  private let noWait: DispatchTime = DispatchTime(uptimeNanoseconds: 0)

  @inline(__always)
  private func tryLock() -> Bool {
    if case .success = gate.wait(timeout: noWait) { true } else { false }
  }

  @inline(never)
  private func lockAfterContention() {
    var microseconds = 5
    while !(0..<64).contains(where: { _ in tryLock() }) {
      _ = Self.neverSignalled.wait(timeout: .now() + .microseconds(microseconds))
      microseconds = min(microseconds * 2, 500)
    }
  }
}
