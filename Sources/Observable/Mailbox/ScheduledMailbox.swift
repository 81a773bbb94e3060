/// A mailbox whose handler does not suspend, and is called by a courier: on a queue or on the main actor.
///
/// With a policy, one trip of the courier makes many calls, and no two trips overlap. Without one, it is the line behind
/// a ``Delivery``, and each value has a trip of its own.
@usableFromInline
final class CourierMailbox<Value: Sendable>: Mailbox<Value>, @unchecked Sendable {
  @usableFromInline
  let courier: any Courier
  @usableFromInline @exclusivity(unchecked)
  var handler: ((AnyObject?, Value) -> Void)?
  /// ``takeTurn()``, specialised where the mailbox was made.
  @usableFromInline
  let trip: @Sendable (CourierMailbox) -> Void

  /// The handler is given the owner, if there is one.
  @inlinable
  init(_ policy: Policy?, courier: any Courier, owner: AnyObject?, handler: @escaping (AnyObject?, Value) -> Void) {
    (self.courier, self.handler) = (courier, handler)
    trip = { $0.takeTurn() }
    super.init(policy ?? .unbounded, owner: owner, goesIdle: policy != nil)
  }

  /// What the feeders do if there is no policy. The value and its trip are added in one step, so that the trip has that
  /// value's place among the queue's other blocks. A trip that captured its value would cost two allocations.
  @inlinable
  func makeSinkOfTrips() -> Sink<Value> {
    let (inlet, book) = (Inlet(self), courier.prepare { self.takeTurn() })
    let later = Sink<Value> { [self] value in
      lock.withLock {
        put(value)
        book()
      }
      extendLifetime(inlet)
    }
    guard let main = courier as? MainCourier, main.hasShortcut else { return later }
    let atOnce = makeImmediateSink(handler!, inlet)
    return Sink { value in if !main.takeShortcut({ atOnce.call(value) }) { later.call(value) } }
  }

  @inlinable
  func takeTurn() {
    var (turn, pace) = (Turn(self), Pace(isOver: !goesIdle))
    let nested = NestedCall()
    while let value = turn.next(at: &pace) { handler!(turn.owner, value) }
    nested.end()
    if turn.hasMore, goesIdle { wake() }
    extendLifetime(turn)  // The owner's deinit may block, and must not hold the handler back.
  }

  @usableFromInline
  override func wake() { courier.deliver { self.trip(self) } }

  @usableFromInline
  override func retire() {
    Teardown.release(&handler)
    super.retire()
  }

  override var goal: Goal? { goalForHandler }

  override var pendingCount: Int { goesIdle ? super.pendingCount : 0 }

  override var place: String { "mailbox on \(courier is MainCourier ? "the " : "")\(courier)" }

  override var summary: String { goesIdle ? super.summary : "\(courier), \(super.pendingCount) waiting" }
}
