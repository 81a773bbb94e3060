import Synchronization

/// A typed line of values, from any number of senders to a receiver elsewhere.
///
/// Senders append to the inbox, under one lock. The receiver takes from the outbox, under another, and swaps the two
/// when it is empty, so the sides meet once for a batch. Whoever needs both locks takes the senders' first.
///
/// No wake-up is lost, because a receiver goes to sleep only under the senders' lock, having found nothing, and sets
/// `room` to 0 there. The next sender then takes the slow path, which wakes it. `Tests/Spin/mailbox.pml` models this.
///
/// This file has the senders' side, and `Mailbox+Receiving.swift` the other. No value is released under a lock.
/// Continuations are the checked kind, since ThreadSanitizer reports a false race in an unsafe one that is resumed early.
@usableFromInline
final class Mailbox<Value: Sendable>: @unchecked Sendable {
  @usableFromInline
  typealias Policy = AsyncStream<Value>.Continuation.BufferingPolicy

  @usableFromInline
  let bound: Int
  @usableFromInline
  let keepsNewest: Bool

  // The senders' lock guards these.
  @usableFromInline
  let inLock: Lock = Lock()
  @usableFromInline @exclusivity(unchecked)
  var inbox: ContiguousArray<Value?> = []
  /// While the inbox is shorter than this, a sender has nothing to do but append.
  @usableFromInline @exclusivity(unchecked)
  var room: Int = 0
  @usableFromInline @exclusivity(unchecked)
  var isFinished: Bool = false
  @usableFromInline @exclusivity(unchecked)
  var dropped: Int = 0
  /// The handler's side, while it has nothing to do.
  @usableFromInline @exclusivity(unchecked)
  var sleeper: Sleeper?
  /// A stream's iterators that wait, longest first. Each is handed its value directly.
  @usableFromInline @exclusivity(unchecked)
  var readers: [Waiter<Reading?>] = []
  @usableFromInline @exclusivity(unchecked)
  var lastWaiterNumber: Int = 0

  /// Keeps the two sides on different cache lines.
  @usableFromInline
  let padding: SIMD8<UInt64> = .zero

  // The receiver's lock guards these.
  @usableFromInline
  let outLock: Lock = Lock()
  @usableFromInline @exclusivity(unchecked)
  var outbox: Outbox = Outbox()
  /// Senders that wait for the mailbox to be within its bound. Changed under both locks.
  @usableFromInline @exclusivity(unchecked)
  var senders: [Int: CheckedContinuation<Void, Never>] = [:]
  @usableFromInline @exclusivity(unchecked)
  var hasSenders: Bool = false

  /// A negative bound is 0, as it is for `AsyncStream`.
  @inlinable
  init(_ policy: Policy) {
    (bound, keepsNewest) =
      switch policy {
      case .bufferingNewest(let limit): (max(limit, 0), true)
      case .bufferingOldest(let limit): (max(limit, 0), false)
      default: (.max, false)
      }
  }

  /// Never waits for the receiver.
  @inlinable @inline(__always)
  func put(_ value: Value) {
    inLock.lock()
    guard _fastPath(inbox.count < room) else { return putAndUnlock(value) }
    inbox.append(value)
    inLock.unlock()
  }

  @inlinable @inline(never)
  func putAndUnlock(_ value: Value) {
    guard !isFinished else { return inLock.unlock() }
    guard readers.isEmpty else {
      let reader = readers.removeFirst()
      inLock.unlock()
      return reader.continuation.resume(returning: .value(value))
    }
    outLock.lock()
    let sleeper = sleeper.take()
    var displaced: Value?
    // Even with a bound of 0, an idle handler is served.
    let isFull = sleeper == nil && waitingCountUnderLocks >= bound
    let pressure = isFull ? Backpressure.current : nil
    if !isFull || pressure != nil {
      inbox.append(value)
    } else {
      dropped += 1
      if keepsNewest, waitingCountUnderLocks > 0 {
        displaced = removeOldestUnderLocks()
        inbox.append(value)
      }
    }
    room = bound - outbox.count
    outLock.unlock()
    inLock.unlock()
    pressure?.add(self)
    sleeper?.wake()
    extendLifetime(displaced)
  }

  /// Later values are ignored. The receiver ends after those that wait, unless they are dropped now.
  ///
  /// - Returns: Whether a handler's side was asleep, and so has nothing left to do.
  @discardableResult
  func finish(droppingWaiting: Bool = false) -> Bool {
    var garbage: (ContiguousArray<Value?>, ContiguousArray<Value?>)?
    let (sleeper, readers, senders) = withBothLocks {
      (isFinished, room) = (true, 0)
      if droppingWaiting {
        garbage = (inbox, outbox.values)
        outbox = Outbox(position: outbox.position + waitingCountUnderLocks, inHand: outbox.inHand)
        inbox = []
      }
      defer { self.readers = [] }
      return (self.sleeper.take(), self.readers, takeSendersUnderLocks())
    }
    if case .task(let continuation) = sleeper { continuation.resume() }
    for reader in readers { reader.continuation.resume(returning: .end) }
    for sender in senders { sender.resume() }
    Teardown.release(&garbage)
    return sleeper != nil
  }

  var waitingCount: Int { withBothLocks { waitingCountUnderLocks } }

  var droppedCount: Int { inLock.withLock { dropped } }

  @inlinable @inline(__always)
  var waitingCountUnderLocks: Int { inbox.count + outbox.count }

  @inlinable @inline(__always)
  func withBothLocks<Result>(_ body: () -> Result) -> Result { inLock.withLock { outLock.withLock(body) } }

  /// Names a wait, so that a timer or a cancellation can end it.
  func nextWaiterNumber() -> Int {
    inLock.withLock {
      lastWaiterNumber += 1
      return lastWaiterNumber
    }
  }
}

@usableFromInline
struct Waiter<Outcome> {
  let number: Int
  @usableFromInline
  let continuation: CheckedContinuation<Outcome, Never>
}

/// How to wake the handler's side of a mailbox.
@usableFromInline
enum Sleeper {
  case task(CheckedContinuation<Void, Never>)
  /// Starts a task or enqueues a block.
  case start(@Sendable () -> Void)

  @usableFromInline
  func wake() {
    switch self {
    case .task(let continuation): continuation.resume()
    case .start(let start): start()
    }
  }
}
