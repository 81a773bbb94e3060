import Dispatch

/// A subscription whose feeders put each value into a mailbox. A stream reads that itself.
@usableFromInline
class MailboxSubscription<Value: Sendable>: Subscription, @unchecked Sendable {
  @usableFromInline
  final let mailbox: Mailbox<Value>
  @usableFromInline
  final let place: String

  @inlinable
  init(_ policy: Mailbox<Value>.Policy, owner: AnyObject? = nil, place: String) {
    (mailbox, self.place) = (Mailbox(policy), place)
    super.init(owner: owner)
  }

  /// What the feeders do.
  @inlinable
  final func makeSink() -> Sink<Value> {
    Sink { [inlet = Inlet<Subscription>(self), mailbox] value in
      mailbox.put(value)
      extendLifetime(inlet)
    }
  }

  override func dropWaiting() { mailbox.finish(droppingWaiting: true) }

  override func sourcesDidEnd() {
    if mailbox.finish() { cancel() }
  }

  override var droppedCount: Int { mailbox.droppedCount }

  override var summary: String { "\(place), \(mailbox.waitingCount) waiting, \(droppedCount) dropped" }
}

/// One stay of a mailbox's handler on an actor or a queue, which ends soon enough for their other work to go on.
///
/// The handler may be used from the first ``next()`` that gives a value, until the one that gives none.
@usableFromInline
struct Turn<Value: Sendable> {
  @usableFromInline
  let subscription: MailboxSubscription<Value>
  @usableFromInline
  var calls: Int = 0
  @usableFromInline
  let end: UInt64 = uptime() + 200_000

  @inlinable
  init(_ subscription: MailboxSubscription<Value>) { self.subscription = subscription }

  /// Call it until it returns `nil`, which it does early if `goesOn` is false.
  @inlinable @inline(__always)
  mutating func next(if goesOn: Bool = true) -> Value? {
    if calls == 0, !subscription.enter() { return nil }
    // Reading the clock costs as much as a quick call, so it is read less often as they add up.
    let isOver = calls > 0 && (!goesOn || (calls & (calls &- 1) == 0 || calls & 31 == 0) && uptime() > end)
    calls &+= 1
    if !isOver, let value = subscription.mailbox.takeOrLinger() { return value }
    subscription.mailbox.endTurn()
    subscription.leave()
    return nil
  }
}

/// A mailbox that is emptied by blocks on a queue, one at a time.
@usableFromInline
final class QueueSubscription<Value: Sendable>: MailboxSubscription<Value>, @unchecked Sendable {
  @usableFromInline
  let queue: DispatchQueue
  @usableFromInline @exclusivity(unchecked)
  var handler: Sink<Value>?

  @inlinable
  init(_ policy: Mailbox<Value>.Policy, queue: DispatchQueue, handler: Sink<Value>) {
    (self.queue, self.handler) = (queue, handler)
    super.init(policy, place: "mailbox on queue \(queue.label)")
    sleepOrGoOn()
  }

  @inlinable
  func sleepOrGoOn() {
    let enqueue: @Sendable () -> Void = { self.queue.async { self.takeTurn() } }
    if mailbox.sleep(.start(enqueue)) { return }
    if mailbox.hasEnded { cancel() } else { enqueue() }
  }

  @inlinable
  func takeTurn() {
    let nested = NestedCall()
    var turn = Turn(self)
    while let value = turn.next() { handler!.call(value) }
    nested.end()
    sleepOrGoOn()
  }

  @usableFromInline
  override func releaseHandler() { Teardown.release(&handler) }

  override func progressCheck() -> () -> Bool { mailbox.progressCheck() }

  override var isAwaited: Bool { true }
}
