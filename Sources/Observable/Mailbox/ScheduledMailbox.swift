/// A mailbox whose handler does not suspend, and is called by a scheduler: on a queue or on the main actor.
///
/// If it batches, one block makes many calls, and no two blocks overlap. Otherwise it stands behind a ``Delivery``, and each
/// value has a block of its own.
@usableFromInline
final class ScheduledMailbox<Value: Sendable>: Mailbox<Value>, @unchecked Sendable {
  @usableFromInline
  let scheduler: any Scheduler
  @usableFromInline @exclusivity(unchecked)
  var handler: ((AnyObject?, Value) -> Void)?
  /// ``receive()``, specialised where the mailbox was made.
  @usableFromInline
  let block: @Sendable (ScheduledMailbox) -> Void

  /// The handler is given the owner, if there is one.
  @inlinable
  init(
    _ policy: Policy?, batches: Bool, scheduler: any Scheduler, owner: AnyObject?,
    handler: @escaping (AnyObject?, Value) -> Void
  ) {
    (self.scheduler, self.handler) = (scheduler, handler)
    block = { $0.receive() }
    super.init(policy, owner: owner, goesIdle: batches)
    if !batches { isMetered = true }
  }

  /// The way in, if it does not batch. The value and its block are added in one step, so that the block has that value's
  /// place among the queue's others. A block that captured its value would cost two allocations.
  @inlinable
  func makeUnbatchedSink() -> Sink<Value> {
    let schedule = scheduler.prepare { self.receive() }
    let later = makeSink { [self] value in
      lock.withLock {
        put(value)
        schedule()
      }
    }
    guard let main = scheduler as? MainActorScheduler, main.hasShortcut else { return later }
    let atOnce = makeImmediateCall(handler!)
    return Sink { [self] value in
      if !main.takeShortcut(mayNest: mayNest, { if !isCancelled { atOnce(value) } }) { later.call(value) }
    }
  }

  @usableFromInline
  var mayNest: Bool { !traits.contains(.serial) }

  @inlinable
  func receive() {
    var (loop, slice) = (ReceiveLoop(self), TimeSlice(isOver: !goesIdle))
    let nested = NestedCall()
    while let value = loop.next(in: &slice) { handler!(loop.owner, value) }
    nested.end()
    if loop.hasMore, goesIdle { wake() }
    extendLifetime(loop)  // The owner's deinit may block, and must not hold the handler back.
  }

  @usableFromInline
  override func wake() { scheduler.deliver { self.block(self) } }

  @usableFromInline
  override func retire() {
    Teardown.release { handler.take() }
    super.retire()
  }

  override var keepsOrderOnMainActor: Bool { !goesIdle && scheduler is MainActorScheduler }

  override func willHear(source: ObjectIdentity) {
    if keepsOrderOnMainActor { (scheduler as! MainActorScheduler).keepOrder(with: source) }
  }

  override var place: String { "mailbox on \(scheduler is MainActorScheduler ? "the " : "")\(scheduler)" }

  override var summary: String { goesIdle ? super.summary : "\(scheduler), \(pendingCount) waiting" }
}
