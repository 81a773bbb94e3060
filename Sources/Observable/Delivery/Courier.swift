import Dispatch

/// Takes a call away from the sender, to run it somewhere else. Its description names that place.
@usableFromInline
protocol Courier: AnyObject, Sendable, CustomStringConvertible {
  func deliver(_ call: @escaping @Sendable () -> Void)
}

extension Delivery {
  /// What takes the calls there, if they go anywhere. ``MainCourier`` says what the parties are for.
  @usableFromInline
  func courier(parties: @autoclosure () -> [ObjectIdentifier]) -> (any Courier)? {
    switch self {
    case .immediate: nil
    case .queue(let queue): QueueCourier(queue: queue)
    case .mainActor: MainCourier(parties: parties(), shortcut: .never)
    }
  }
}

@usableFromInline
final class QueueCourier: Courier {
  @usableFromInline
  let queue: DispatchQueue

  init(queue: DispatchQueue) { self.queue = queue }

  @usableFromInline
  var description: String { "queue \(queue.label)" }

  @usableFromInline
  func deliver(_ call: @escaping @Sendable () -> Void) { queue.async(execute: call) }
}
