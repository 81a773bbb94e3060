import Dispatch

/// Where an observer's handler runs.
///
/// On a serial queue or the main actor, each observer gets its notifications first in, first out. A notification that
/// is still waiting when its observer is removed is dropped; one that is waiting when its source finishes or is
/// released still arrives.
public enum Delivery: Sendable {
  /// On the sender's thread, before the notifying call returns.
  case immediate

  /// Later, on this queue, even if the sender is on it already.
  case queue(DispatchQueue)

  /// Later, on the main actor, even if the sender is on it already.
  case mainActor

  /// What takes the calls there, if they go anywhere.
  @usableFromInline
  func scheduler(for owner: AnyObject?) -> (any Scheduler)? {
    switch self {
    case .immediate: nil
    case .queue(let queue): QueueScheduler(queue: queue)
    case .mainActor: MainActorScheduler(owner: owner)
    }
  }
}
