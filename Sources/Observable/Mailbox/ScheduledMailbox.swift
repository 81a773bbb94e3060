/// A mailbox whose handler does not suspend, and is called by a scheduler: on a queue or on the main actor.
///
/// With a policy, one trip of the scheduler makes many calls, and no two trips overlap. Without one, it is the line behind
/// a ``Delivery``, and each value has a trip of its own.
@usableFromInline
final class ScheduledMailbox<Value: Sendable>: Mailbox<Value>, @unchecked Sendable {
  @usableFromInline
  let scheduler: any Scheduler
  @usableFromInline @exclusivity(unchecked)
  var handler: ((AnyObject?, Value) -> Void)?
  /// ``takeTurn()``, specialised where the mailbox was made.
  @usableFromInline
  let trip: @Sendable (ScheduledMailbox) -> Void

  /// The handler is given the owner, if there is one.
  @inlinable
  init(_ policy: Policy?, scheduler: any Scheduler, owner: AnyObject?, handler: @escaping (AnyObject?, Value) -> Void) {
    (self.scheduler, self.handler) = (scheduler, handler)
    trip = { $0.takeTurn() }
    super.init(policy ?? .unbounded, owner: owner, goesIdle: policy != nil)
  }

  /// What the feeders do if there is no policy. The value and its trip are added in one step, so that the trip has that
  /// value's place among the queue's other blocks. A trip that captured its value would cost two allocations.
  @inlinable
  func makeSinkOfTrips() -> Sink<Value> {
    let (inlet, book) = (Inlet(self), scheduler.prepare { self.takeTurn() })
    let later = Sink<Value> { [self] value in
      lock.withLock {
        put(value)
        book()
      }
      extendLifetime(inlet)
    }
    guard let main = scheduler as? MainActorScheduler, main.hasShortcut else { return later }
    let atOnce = makeImmediateSink(handler!, inlet)
    return Sink { value in if !main.takeShortcut({ atOnce.call(value) }) { later.call(value) } }
  }

  @inlinable
  func takeTurn() {
    var (turn, slice) = (ReceiveLoop(self), TimeSlice(isOver: !goesIdle))
    let nested = NestedCall()
    while let value = turn.next(at: &slice) { handler!(turn.owner, value) }
    nested.end()
    if turn.hasMore, goesIdle { wake() }
    extendLifetime(turn)  // The owner's deinit may block, and must not hold the handler back.
  }

  @usableFromInline
  override func wake() { scheduler.deliver { self.trip(self) } }

  @usableFromInline
  override func retire() {
    Teardown.release(&handler)
    super.retire()
  }

  override var goal: Goal? { goalForHandler }

  override var pendingCount: Int { goesIdle ? super.pendingCount : 0 }

  override var place: String { "mailbox on \(scheduler is MainActorScheduler ? "the " : "")\(scheduler)" }

  override var summary: String { goesIdle ? super.summary : "\(scheduler), \(super.pendingCount) waiting" }
}
