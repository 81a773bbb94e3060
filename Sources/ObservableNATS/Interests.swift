#if NATS
  import Foundation
  import Observable

  /// The subjects to ask the server for, which follow the router's `demand`.
  ///
  /// `demand` may come late, and may leave out a start and a stop that undo each other. So where the router has a
  /// subscriber that is not announced yet, this adds one of its own, a *pin*, until the start is announced. The stop is
  /// then sure to be announced too.
  final class Interests: @unchecked Sendable {
    private let lock: NSLock = NSLock()
    private var announcements: [String: Bool] = [:]

    // Only the writer's thread touches these.
    private weak var router: Router?
    private var pins: [String: ObserverToken] = [:]
    private(set) var subjects: Set<String> = []

    init(router: Router) { self.router = router }

    /// A subject's announcements alternate, so a second undoes the first, and what waits stays bounded.
    func note(_ subject: String, isObserved: Bool) {
      lock.withLock {
        if announcements.removeValue(forKey: subject) == nil { announcements[subject] = isObserved }
      }
    }

    /// Brings `subjects` up to date. With `everything`, it also finds what has not been announced yet.
    func update(everything: Bool) -> (added: [String], removed: [String]) {
      let news = lock.withLock {
        defer { announcements = [:] }
        return announcements
      }
      var (added, removed): ([String], [String]) = ([], [])
      for (subject, isObserved) in news {
        if isObserved {
          pins[subject] = nil
          if subjects.insert(subject).inserted { added.append(subject) }
        } else if router?.observerCount(key: subject) ?? 0 > 0 {
          pin(subject)
        } else {
          subjects.remove(subject)
          removed.append(subject)
        }
      }
      if everything, let router {
        for subject in router.keys where subjects.insert(subject).inserted {
          pin(subject)
          added.append(subject)
        }
      }
      if subjects.capacity > 64 + 8 * subjects.count { subjects = Set(Array(subjects)) }
      return (added, removed)
    }

    private func pin(_ subject: String) { pins[subject] = router?.subscribe(key: subject) { _ in } }
  }
#endif
