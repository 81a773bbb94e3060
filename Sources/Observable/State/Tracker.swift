import Dispatch
internal import Observation

/// Stands for a value in Observation, from a tracked read until the value's next change.
///
/// Observation begins to watch only after the reads, and says neither when it has begun nor when it has stopped. Both show
/// in the key path that it is given. It keeps that for as long as it watches, so the key path owns the tracker, and the
/// tracker its subscription. And it hashes the key path as it begins, so a tracker whose change came too early tells it
/// again then. `ObservationTests` checks both.
final class Tracker: Hashable, @unchecked Sendable {
  /// The subscription owns it, so a watch that is never told ends with the sources.
  private final class Subject: Observation.Observable, Sendable {
    let registrar: ObservationRegistrar = ObservationRegistrar()

    subscript(_: Tracker) -> Void { () }
  }

  // The lock guards these.
  private let lock: Lock = Lock()
  private var token: ObserverToken?
  private weak var subject: Subject?
  /// Present once the value has changed.
  private var changedSubject: Subject?
  /// The thread that is telling Observation, and whether it is to do so again.
  private var teller: ObjectIdentifier?
  private var mustRepeat: Bool = false

  /// Call it before the read. Outside any tracking, it leaves nothing behind.
  static func track(_ formula: Formula, sources: AnyObject?) {
    let known = Graph.structure.withLock { formula.tracker }
    if let known, let subject = known.lock.withLock({ known.changedSubject == nil ? known.subject : nil }) {
      return subject.registrar.access(subject, keyPath: \.[known])
    }
    let subject = Subject()
    weak var watched: Tracker?
    do {
      let new = Tracker()
      (watched, new.subject) = (new, subject)
      subject.registrar.access(subject, keyPath: \.[new])
    }
    guard let tracker = watched else { return }
    let subscription = Subscription(owner: nil)
    Outlet.connect(formula, sources: sources, isTracker: true, for: subscription) { listener, _ in
      Sink { [weak tracker] in if listener.hasJoined { tracker?.valueDidChange(subject) } }
    }
    let token = ObserverToken(subscription)
    tracker.lock.withLock { if tracker.changedSubject == nil { tracker.token = token } }
    Graph.structure.withLock { formula.tracker = tracker }
    extendLifetime(token)
  }

  /// Observation is told after the change, not before, so that whoever reads again in response cannot get the old value.
  private func valueDidChange(_ subject: Subject) {
    let token = lock.withLock {
      changedSubject = subject
      return self.token.take()
    }
    tell()
    token?.cancel()
  }

  /// Two threads that told it at once could both call one `onChange`.
  private func tell() {
    var subject: Subject? = lock.withLock {
      mustRepeat = teller != nil
      teller = teller ?? Nesting.thread
      return mustRepeat ? nil : changedSubject
    }
    while let changed = subject {
      changed.registrar.withMutation(of: changed, keyPath: \.[self]) {}
      lock.withLock { if !exchange(&mustRepeat, with: false) { (teller, subject) = (nil, nil) } }
    }
  }

  static func == (left: Tracker, right: Tracker) -> Bool { left === right }

  /// Observation holds its lock meanwhile, so the other thread comes after it has begun to watch.
  func hash(into hasher: inout Hasher) {
    hasher.combine(ObjectIdentifier(self))
    if lock.withLock({ changedSubject != nil && teller != Nesting.thread }) {
      DispatchQueue.global().async(execute: tell)
    }
  }
}
