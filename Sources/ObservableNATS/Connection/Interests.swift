#if NATS
  import Foundation
  import Observable

  /// The routes to ask the server for, which follow the router's `demand`.
  ///
  /// `demand` may come late, and may leave out a start and a stop that undo each other. So where the router has a
  /// subscriber that is not announced yet, this adds one of its own, a *pin*, until the start is announced. The stop is
  /// then sure to be announced too.
  final class Interests: @unchecked Sendable {
    /// The C client cuts a long subject short in its report of a refusal, so subjects are compared up to here.
    private static let reportedLength: Int = 80

    // The lock guards these.
    private let lock: NSLock = NSLock()
    private var announcements: [String: Bool] = [:]
    /// The subjects that this server has refused.
    private var refused: Set<Substring> = []
    /// Those of them that have a new subscriber.
    private var retries: Set<String> = []

    // Only the connection's thread touches these.
    private weak var router: Router?
    private var pins: [String: ObserverToken] = [:]
    private var routes: Set<String> = []
    /// Those whose subscribers are to get nothing more, since the connection is closing.
    private var withdrawn: Set<String> = []

    init(router: Router) { self.router = router }

    /// A route's announcements alternate, so a second undoes the first, and what waits stays bounded.
    func note(_ route: String, isObserved: Bool) {
      lock.withLock {
        if announcements.removeValue(forKey: route) == nil { announcements[route] = isObserved }
      }
    }

    func note(_ error: NATSError) {
      guard error.kind == .notPermitted, !error.description.contains(" using queue "),
        let quoted = error.description.firstMatch(of: #/Subscription to "((?:[^"\\]|\\.)*)/#)?.1
      else { return }
      let subject = quoted.replacing(#/\\(.)/#) { $0.1 }
      lock.withLock { _ = refused.insert(subject.prefix(Self.reportedLength)) }
    }

    /// No server tells when it grants a permission, so each new subscriber asks again. Returns whether there is work to do.
    func noteNewSubscriber(to subjects: () -> [String]) -> Bool {
      guard lock.withLock({ !refused.isEmpty }) else { return false }
      let subjects = subjects()
      return lock.withLock {
        retries.formUnion(subjects.filter { refused.remove($0.prefix(Self.reportedLength)) != nil })
        return !retries.isEmpty
      }
    }

    /// What to ask a new server for.
    func restart() -> Set<String> {
      _ = update(everything: false)
      lock.withLock { refused = [] }
      return routes.subtracting(withdrawn)
    }

    /// Returns the routes that are no longer to be asked for.
    func withdrawAll() -> [String] {
      withdrawn = routes
      return Array(routes)
    }

    /// Returns what has changed since the last call. With `everything`, it also finds what has not been announced yet.
    func update(everything: Bool) -> (added: [String], removed: [String]) {
      let (news, retries) = lock.withLock { (exchange(&announcements, with: [:]), exchange(&self.retries, with: [])) }
      var (added, removed, asked): ([String], [String], _) = ([], [], retries.intersection(routes))
      for (route, isObserved) in news {
        if isObserved {
          pins[route] = nil
          if routes.insert(route).inserted { added.append(route) }
        } else if router?.observerCount(key: route) ?? 0 > 0 {
          pin(route)
        } else {
          routes.remove(route)
          withdrawn.remove(route)
          removed.append(route)
        }
      }
      if everything, let router {
        for route in router.keys where routes.insert(route).inserted {
          pin(route)
          added.append(route)
        }
      }
      asked = asked.intersection(routes).subtracting(withdrawn)
      (added, removed) = (added + asked, removed + asked)
      if routes.capacity > 64 + 8 * routes.count { routes = Set(Array(routes)) }
      lock.withLock { if !refused.isEmpty { refused.subtract(removed.map { $0.prefix(Self.reportedLength) }) } }
      return (added, removed)
    }

    private func pin(_ route: String) { pins[route] = router?.subscribe(key: route) { _ in } }
  }
#endif
