import Dispatch

/// Takes a call away from the sender, to run it somewhere else. Its description names that place.
@usableFromInline
protocol Scheduler: AnyObject, Sendable, CustomStringConvertible {
  func deliver(_ call: @escaping @Sendable () -> Void)

  /// Returns a way to deliver this call again and again without allocating.
  func prepare(_ call: @escaping @Sendable () -> Void) -> () -> Void
}

@usableFromInline
final class QueueScheduler: Scheduler {
  private let queue: DispatchQueue

  @usableFromInline
  init(queue: DispatchQueue) { self.queue = queue }

  @usableFromInline
  var description: String { "queue \(queue.label)" }

  @usableFromInline
  func deliver(_ call: @escaping @Sendable () -> Void) { queue.async(execute: call) }

  @usableFromInline
  func prepare(_ call: @escaping @Sendable () -> Void) -> () -> Void {
    let block: @Sendable @convention(block) () -> Void = call
    return { [queue] in queue.async(execute: block) }
  }
}
