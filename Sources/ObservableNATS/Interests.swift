#if NATS
  import Foundation
  import Observable

  /// Keeps the server's subscriptions equal to the router's keys.
  ///
  /// `demand` may come late and may leave out a pair of changes. So it only says where to look, and the router says what
  /// is true. A subject on which the two differ stays in doubt, since no further announcement need come.
  final class Interests: @unchecked Sendable {
    private let lock: NSLock = NSLock()
    private var announcements: [String: Bool] = [:]
    /// What was last announced for each. Only the connection's queue touches it.
    private var doubts: [String: Bool] = [:]

    var hasDoubts: Bool { !doubts.isEmpty }

    /// A subject's announcements alternate, so a second undoes the first, and what waits stays bounded.
    func note(_ subject: String, isObserved: Bool) {
      lock.withLock {
        if announcements.removeValue(forKey: subject) == nil { announcements[subject] = isObserved }
      }
    }

    /// With `everything`, it also finds what has not been announced yet.
    func settle(_ client: Client, with router: Router, everything: Bool, report: (NATSError) -> Void) {
      let news = lock.withLock {
        defer { announcements = [:] }
        return announcements
      }
      doubts.merge(news) { $1 }
      if everything {
        let held = client.subjects
        for subject in router.keys.symmetricDifference(held) where doubts[subject] == nil {
          doubts[subject] = held.contains(subject)
        }
      }
      doubts = doubts.filter { subject, announced in
        let isObserved = router.observerCount(key: subject) > 0
        do throws(NATSError) {
          if isObserved { try client.subscribe(subject) } else { client.unsubscribe(subject) }
        } catch {
          report(error)
        }
        return isObserved != announced
      }
    }
  }
#endif
