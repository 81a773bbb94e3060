import Dispatch
import Synchronization

/// Opens once, when some work is done, and wakes those who wait for it. Every wait of the library is for latches.
///
/// Work that has only moved on, as from a box's queue into mailboxes, opens its latch with *successors*: the latches to
/// wait for next. `Tests/Spin/latch.pml` models this.
@usableFromInline
final class Latch: @unchecked Sendable {
  /// A handler that must get on for some latches to open. The lock of the check for cycles guards it.
  @usableFromInline
  class Blocker: @unchecked Sendable {
    /// What it is waiting for itself. Its child tasks may wait for several latches.
    @exclusivity(unchecked) final var awaited: [Latch] = []
    @exclusivity(unchecked) final var finding: (search: Int, waitsForCaller: Bool) = (0, false)

    /// A count that rises as it gets on.
    var progress: Int { 0 }
  }

  let blocker: Blocker?
  private let hasOpened: Atomic<Bool> = Atomic(false)
  /// Read it only once the latch is open.
  @exclusivity(unchecked) private(set) var successors: [Latch] = []

  // The lock guards these.
  private let lock: Lock = Lock()
  @exclusivity(unchecked) private var waiters: KeyedQueue<Int, () -> Void> = KeyedQueue()
  @exclusivity(unchecked) private var lastTicket: Int = 0

  init(blocker: Blocker? = nil) { self.blocker = blocker }

  /// A latch that opens when all that `lend` gave the object to have let go of it, or `nil` if they have already.
  static func held(by lend: (AnyObject) -> Void) -> Latch? {
    let latch = Latch()
    lend(Finally { latch.open() })
    return latch.isOpen ? nil : latch
  }

  var isOpen: Bool { hasOpened.load(ordering: .acquiring) }

  /// Call it once, with no lock held.
  @usableFromInline
  func open(then successors: [Latch] = []) {
    let woken = lock.withLock {
      self.successors = successors
      hasOpened.store(true, ordering: .releasing)
      return exchange(&waiters, with: KeyedQueue())
    }
    for wake in woken.values { wake() }
  }

  // MARK: Waiting for one

  /// Returns when it is open, at the limit or, if that is allowed, when the task is cancelled.
  nonisolated(nonsending) func suspend(isCancellable: Bool, limit: DispatchTime?) async {
    let ticket = makeTicket()
    await withTaskCancellationHandler {
      var timer: (any DispatchSourceTimer)?
      defer { timer?.cancel() }
      await withCheckedContinuation { task in
        addWaiter(ticket, unless: isCancellable && Task.isCancelled) { task.resume() }
        timer = limit?.startTimer { self.removeWaiter(ticket)?() }
      }
    } onCancel: {
      if isCancellable { removeWaiter(ticket)?() }
    }
  }

  /// The same for a thread. Returns whether it has opened in time.
  func block(until limit: DispatchTime = .distantFuture) -> Bool {
    let (ticket, opened) = (makeTicket(), DispatchSemaphore(value: 0))
    addWaiter(ticket) { opened.signal() }
    return opened.wait(timeout: limit) == .success || removeWaiter(ticket) == nil
  }

  private func makeTicket() -> Int { lock.withLock { exchange(&lastTicket, with: lastTicket + 1) } }

  /// `givesUp` is asked under the lock. Otherwise a cancellation could come after it, and yet find no waiter to remove.
  private func addWaiter(_ ticket: Int, unless givesUp: @autoclosure () -> Bool = false, wake: @escaping () -> Void) {
    let waits = lock.withLock {
      guard !isOpen, !givesUp() else { return false }
      waiters.updateValue(wake, forKey: ticket)
      return true
    }
    if !waits { wake() }
  }

  private func removeWaiter(_ ticket: Int) -> (() -> Void)? { lock.withLock { waiters.remove(ticket) }?.value }

  // MARK: Following values

  /// A place where values wait on their way to a handler. It gives a latch that opens when those that are there now have
  /// moved on, or `nil` if there are none. That latch has no successors.
  @usableFromInline
  typealias Stage = @Sendable () -> Latch?

  /// What to wait for, to follow the present values through each stage in turn, and then into those that `last` names.
  ///
  /// A stage is asked the moment that the one before opens. Asking when the waiter wakes would cover later values too.
  static func through(_ stages: ArraySlice<Stage>, last: @escaping @Sendable () -> [Latch]) -> [Latch] {
    var rest = stages
    while let stage = rest.popFirst() {
      guard let latch = stage() else { continue }
      let next = Latch(blocker: latch.blocker)
      latch.addWaiter(latch.makeTicket()) { [rest] in next.open(then: through(rest, last: last)) }
      return [next]
    }
    return last()
  }
}

/// Latches that each open when a rising count reaches their own number. Their owner's lock guards them.
@usableFromInline
struct Milestones {
  private var latches: Fifo<(count: Int, latch: Latch)> = Fifo()

  @usableFromInline
  init() {}

  /// The lowest count that is waited for.
  var next: Int { latches.first?.count ?? .max }

  func latch(ifLastIsAt count: Int) -> Latch? { latches.last.flatMap { $0.count == count ? $0.latch : nil } }

  /// No count may be lower than the one before. Equal ones share a latch, so waits that give up leave little behind.
  mutating func latch(at count: Int, blocker: Latch.Blocker? = nil) -> Latch {
    if latches.last?.count != count { latches.append((count, Latch(blocker: blocker))) }
    return latches.last!.latch
  }

  /// Those to open, once the owner's lock is free.
  mutating func remove(through count: Int) -> [Latch] {
    var reached: [Latch] = []
    while !latches.isEmpty, next <= count { reached.append(latches.popFirst()!.latch) }
    return reached
  }
}
