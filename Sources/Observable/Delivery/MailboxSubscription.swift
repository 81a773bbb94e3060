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
