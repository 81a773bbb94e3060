/// The state of one subscription's operator, and the queue through which its values pass.
@usableFromInline
final class OperatorQueue<State>: SerialQueue, @unchecked Sendable {
  /// Only jobs touch it.
  @usableFromInline @exclusivity(unchecked)
  var state: State

  @usableFromInline
  init(_ state: State, for subscription: Subscription) {
    self.state = state
    super.init()
    subscription.add(operatorStage: stage)
  }

  /// Calls `now`, or else queues what `later` makes.
  @inlinable @inline(__always)
  func run(now: () -> Void, later: () -> () -> Void) {
    let writer = Writer.current
    lock.lock()
    // A nested send is queued and so takes no stack. It must count towards a cycle as a write does, or one would never end.
    runAndUnlock(runner == writer ? .write : .relay, by: writer, now: now) { Backpressure.carried(to: later()) }
  }
}
