import Dispatch

/// Takes a call away from the sender, to run it somewhere else. Its description names that place.
@usableFromInline
protocol Courier: AnyObject, Sendable, CustomStringConvertible {
  func deliver(_ call: @escaping @Sendable () -> Void)

  /// Returns a way to deliver this call again and again without allocating.
  func prepare(_ call: @escaping @Sendable () -> Void) -> () -> Void
}

extension Delivery {
  /// What takes the calls there, if they go anywhere. ``MainCourier`` says what the parties are for.
  @usableFromInline
  func courier(parties: @autoclosure () -> [ObjectIdentifier]) -> (any Courier)? {
    switch self {
    case .immediate: nil
    case .queue(let queue): QueueCourier(queue: queue)
    case .mainActor: MainCourier(parties: parties())
    }
  }
}

@usableFromInline
final class QueueCourier: Courier {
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
