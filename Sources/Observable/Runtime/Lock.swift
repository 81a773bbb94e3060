import Dispatch
import Synchronization

/// The library's lock, for very short sections: an atomic word, and a Dispatch semaphore to sleep on.
///
/// A bare semaphore would hand itself to the thread that has waited longest, which must first wake up, so that every
/// turn cost a context switch. Here whoever comes first takes the word. No wait has a timeout, so none reads a clock.
@usableFromInline
struct Lock: ~Copyable, Sendable {
  @usableFromInline
  enum State: UInt8, AtomicRepresentable, Sendable {
    case free, taken, contended
  }

  @usableFromInline
  let state: Atomic<State> = Atomic(.free)
  private let sleepers: LazyReference<DispatchSemaphore> = LazyReference()

  @usableFromInline
  init() {}

  @inlinable @inline(__always)
  func lock() {
    if _slowPath(!tryLock()) { lockAfterContention() }
  }

  @inlinable @inline(__always)
  func unlock() {
    if _slowPath(state.exchange(.free, ordering: .releasing) == .contended) { wakeOne() }
  }

  @inlinable @inline(__always)
  func withLock<Result>(_ body: () -> Result) -> Result {
    lock()
    let result = body()
    unlock()  // A `defer` is not always inlined.
    return result
  }

  @inlinable @inline(__always)
  func tryLock() -> Bool { state.compareExchange(expected: .free, desired: .taken, ordering: .acquiring).exchanged }

  @usableFromInline @inline(never)
  func lockAfterContention() {
    var looks = 0
    while looks < 2000 {
      if state.load(ordering: .relaxed) == .free, tryLock() { return }
      looks += 1
    }
    // A signal that comes before the wait is remembered, and one too many costs only another turn of this loop.
    while state.exchange(.contended, ordering: .acquiring) != .free { semaphore.wait() }
  }

  @usableFromInline @inline(never)
  func wakeOne() { semaphore.signal() }

  private var semaphore: DispatchSemaphore { sleepers.value { DispatchSemaphore(value: 0) } }
}

/// Some state, and the lock through which it is reached.
final class Guarded<State>: @unchecked Sendable {
  private let lock: Lock = Lock()
  @exclusivity(unchecked) private var state: State

  init(_ state: State) { self.state = state }

  func withLock<Result>(_ body: (inout State) -> Result) -> Result { lock.withLock { body(&state) } }
}
