/// A source's subscriptions whose handlers run later. Each stays until its last call has ended, even if it is cancelled.
final class Roster: @unchecked Sendable {
  private let lock: Lock = Lock()
  private var members: [ObjectIdentifier: Subscription] = [:]
  /// Waits that begin together share one list, or a wait by each member would take quadratic memory.
  private weak var lastGoals: Goals?

  /// Returns whether it is new.
  func insert(_ member: Subscription) -> Bool {
    lock.withLock { members.updateValue(member, forKey: ObjectIdentifier(member)) == nil }
  }

  func remove(_ member: Subscription) {
    lock.withLock {
      members[ObjectIdentifier(member)] = nil
      members.shrinkIfSparse()
    }
  }

  var goals: Goals {
    let (members, last) = lock.withLock { (Array(self.members.values), lastGoals) }
    let goals = Goals(members.compactMap(\.goal))
    if let last, last.all == goals.all { return last }
    lock.withLock { lastGoals = goals }
    return goals
  }
}
