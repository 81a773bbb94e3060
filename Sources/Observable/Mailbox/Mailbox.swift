/// A subscription that keeps a line of values, from any number of senders, for a receiver elsewhere. A stream reads
/// this class itself, and its subclasses call handlers.
///
/// Senders append to the inbox, under one lock. The receiver takes from the outbox, under another, and swaps the two
/// when it is empty, so the sides meet once for a batch. Whoever needs both locks takes the senders' first.
///
/// No wake-up is lost, because a receiver goes idle only under the senders' lock, having found nothing, and sets `room`
/// to 0 there. The next sender then takes the slow path, which wakes it. `Tests/Spin/mailbox.pml` models this.
///
/// This file has the senders' side, and `Mailbox+Receiving.swift` the other. No value is released under a lock.
@usableFromInline
class Mailbox<Value: Sendable>: Subscription, @unchecked Sendable {
  @usableFromInline
  typealias Policy = AsyncStream<Value>.Continuation.BufferingPolicy

  @usableFromInline
  let bound: Int
  @usableFromInline
  let keepsNewest: Bool
  /// Whether the receiver must be woken by the first value after it has found none.
  @usableFromInline
  let goesIdle: Bool

  // The senders' lock guards these.
  @usableFromInline
  let inLock: Lock = Lock()
  @usableFromInline @exclusivity(unchecked)
  final var inbox: ContiguousArray<Value?> = []
  /// While the inbox is shorter than this, a sender has nothing to do but append.
  @usableFromInline @exclusivity(unchecked)
  final var room: Int = 0
  @usableFromInline @exclusivity(unchecked)
  final var dropped: Int = 0
  /// A stream's iterators that wait, longest first. Each is handed its value directly.
  @usableFromInline @exclusivity(unchecked)
  final var readers: [Reader] = []
  @usableFromInline @exclusivity(unchecked)
  final var isIdle: Bool
  @usableFromInline @exclusivity(unchecked)
  final var isRetired: Bool = false
  /// Changed under both locks.
  @usableFromInline @exclusivity(unchecked)
  final var isClosed: Bool = false

  /// Keeps the two sides on different cache lines.
  @usableFromInline
  let padding: SIMD4<UInt64> = .zero

  // The receiver's lock guards the outbox.
  @usableFromInline
  let outLock: Lock = Lock()
  @usableFromInline @exclusivity(unchecked)
  final var outbox: Outbox = Outbox()

  /// A negative bound is 0, as it is for `AsyncStream`.
  @inlinable
  init(_ policy: Policy, owner: AnyObject? = nil, goesIdle: Bool = false) {
    (bound, keepsNewest) =
      switch policy {
      case .bufferingNewest(let limit): (max(limit, 0), true)
      case .bufferingOldest(let limit): (max(limit, 0), false)
      default: (.max, false)
      }
    (self.goesIdle, isIdle) = (goesIdle, goesIdle)
    super.init(owner: owner)
  }

  /// Sends for the receiver, with no lock held. It is not called again until that has gone idle.
  @usableFromInline
  func wake() {}

  /// For a subclass that looks into the line. It is called when the inbox has become the outbox, and when nothing waits.
  ///
  /// - Returns: What is to be released with the locks free.
  @usableFromInline
  func batchDidChangeUnderLocks() -> AnyObject? { nil }

  /// What the feeders do.
  @inlinable
  final func makeSink() -> Sink<Value> { makeSink { self.put($0) } }

  /// The same, for a subclass that has its own way to put a value.
  @inlinable @inline(__always)
  final func makeSink(putting put: @escaping (Value) -> Void) -> Sink<Value> {
    Sink { [inlet = Inlet(self)] value in
      put(value)
      extendLifetime(inlet)
    }
  }

  /// Never waits for the receiver.
  @inlinable @inline(__always)
  final func put(_ value: Value) {
    inLock.lock()
    guard _fastPath(inbox.count < room) else { return putAndUnlock(value) }
    inbox.append(value)
    inLock.unlock()
  }

  @inlinable @inline(never)
  final func putAndUnlock(_ value: Value) {
    guard !isClosed else { return inLock.unlock() }
    guard readers.isEmpty else {
      let reader = readers.removeFirst()
      reader.value = value
      inLock.unlock()
      return reader.continuation!.resume()
    }
    outLock.lock()
    let wasIdle = exchange(&isIdle, with: false)
    var displaced: Value?
    // Even with a bound of 0, an idle handler is served.
    if wasIdle || waitingCountUnderLocks < bound {
      inbox.append(value)
    } else if !traits.contains(.ignoresBackpressure), let pressure = Backpressure.current {
      inbox.append(value)
      pressure.add(Goal(self, .taken, acceptedCountUnderLocks - bound))
    } else {
      dropped += 1
      if keepsNewest, waitingCountUnderLocks > 0 {
        if outbox.count == 0 { swapUnderLocks() }
        displaced = outbox.removeFirst()
        inbox.append(value)
      }
    }
    room = bound - outbox.count
    unlockAndReport()
    if wasIdle { wake() }
    extendLifetime(displaced)
  }

  override func close(droppingWaiting: Bool) { close(droppingWaiting: droppingWaiting, mayRetire: true) }

  /// Later values are ignored. Unless it drops or may retire, this runs no code of the client's.
  @usableFromInline
  final func close(droppingWaiting: Bool, mayRetire: Bool) {
    var garbage: (ContiguousArray<Value?>, ContiguousArray<Value?>, AnyObject?)?
    inLock.lock()
    outLock.lock()
    (isClosed, room) = (true, 0)
    if droppingWaiting {
      (outbox.position, outbox.head) = (acceptedCountUnderLocks, 0)
      garbage = (exchange(&inbox, with: []), exchange(&outbox.values, with: []), batchDidChangeUnderLocks())
    }
    if outbox.alarm != .max { outbox.alarm = 0 }
    let readers = exchange(&readers, with: [])
    unlockAndReport(mayRetire: mayRetire)
    for reader in readers { reader.continuation?.resume() }
    Teardown.release(&garbage)
  }

  /// Frees both locks, and then tells the waits that may be over, and retires if nothing is left to do.
  @inlinable @inline(__always)
  final func unlockAndReport(mayRetire: Bool = true) {
    let isAwaited = outbox.position >= outbox.alarm
    let retires = isClosed && mayRetire && !isRetired && waitingCountUnderLocks == 0 && !outbox.isCalling
    if isAwaited { outbox.alarm = .max }
    if retires { isRetired = true }
    outLock.unlock()
    inLock.unlock()
    if isAwaited { Wait.review(self) }
    if retires { retire() }
  }

  @inlinable @inline(__always)
  final var waitingCountUnderLocks: Int { inbox.count + outbox.count }

  /// Values are numbered from 1, so this is also the number of the newest.
  @inlinable @inline(__always)
  final var acceptedCountUnderLocks: Int { outbox.position + waitingCountUnderLocks }

  @inlinable @inline(__always)
  final func withBothLocks<Result>(_ body: () -> Result) -> Result { inLock.withLock { outLock.withLock(body) } }

  final var goalForHandler: Goal { Goal(self, .handled, withBothLocks { acceptedCountUnderLocks }) }

  override var pendingCount: Int { withBothLocks { waitingCountUnderLocks } }

  override var droppedCount: Int { inLock.withLock { dropped } }

  var place: String { "stream" }

  override var summary: String { "\(place), \(pendingCount) waiting, \(droppedCount) dropped" }
}

extension Mailbox: Awaitable {
  @usableFromInline
  final func hasReached(_ stage: Goal.Stage, _ count: Int) -> Bool {
    outLock.withLock {
      let isReached = stage == .taken ? isClosed || outbox.position >= count : outbox.handledCount >= count
      if !isReached { outbox.alarm = min(outbox.alarm, count) }
      return isReached
    }
  }
}
