import Dispatch
internal import Observation

/// Stands for one tracked read in Observation, until the value's next change.
///
/// Observation begins to watch only after the reads, and says neither when it has begun nor when it has stopped. Both show
/// in the key path that it is given. It keeps that for as long as it watches, so the key path owns the bridge, and the bridge
/// its subscription. And it hashes the key path, under its own lock, as it begins, is told and stops. So a bridge whose change
/// came too early tells it then. `ObservationTests` checks all this.
final class ObservationBridge: Hashable, @unchecked Sendable {
  /// The subscription owns it until the change, so a watch that is never told ends with the sources.
  private final class Subject: Observation.Observable, Sendable {
    let registrar: ObservationRegistrar = ObservationRegistrar()

    subscript(_: ObservationBridge) -> Void { () }
  }

  /// What the bridges of one watch share. A thread's hashing is of one watch, until it tracks again.
  private final class Watch: Sendable {
    /// Observation was still beginning the watch when it was told, and so could not stop it. It must not be told again.
    let isSpent: Guarded<Bool> = Guarded(false)
    let queue: LazyReference<DispatchQueue> = LazyReference()
  }

  private final class Slot {
    var watch: Watch?
  }

  private static let slot: ThreadLocal<Slot> = ThreadLocal { Slot() }

  // The lock guards these.
  private let lock: Lock = Lock()
  private var token: ObserverToken?
  private var watch: Watch?
  /// Present once the value has changed.
  private var changedSubject: Subject?
  /// Whether a watch may have begun that has not been told of the change.
  private var isDue: Bool = false
  /// The thread that is telling Observation, and how often that has hashed the key path.
  private var teller: (thread: ObjectIdentifier, hashCount: Int)?

  /// Call it before the read, and keep the node's stores alive. Outside any tracking, it leaves nothing behind.
  static func track(_ node: Node, backend: Backend) {
    slot.with { $0.watch = nil }
    let subject = Subject()
    weak var watched: ObservationBridge?
    do {
      let new = ObservationBridge()
      watched = new
      subject.registrar.access(subject, keyPath: \.[new])
    }
    guard let bridge = watched else { return }
    let subscription = Subscription(owner: nil)
    let token = ObserverToken(subscription)
    bridge.lock.withLock { bridge.token = token }
    NodeSubscribers.connect(node, backend: backend, isForObservation: true, for: subscription) { listener in
      listener.guarding(subscription.makeSink { [weak bridge] in bridge?.valueDidChange(subject) })
    }
  }

  /// Observation is told after the change, not before, so that whoever reads again in response cannot get the old value.
  private func valueDidChange(_ subject: Subject) {
    let token = lock.withLock {
      if self.token != nil { (changedSubject, isDue) = (subject, true) }
      return self.token.take()
    }
    token?.cancel()
    tell()
  }

  /// One thread at a time, since two could both call one `onChange`.
  private func tell() {
    while let (subject, watch) = beginTelling() {
      var isSpent = watch?.isSpent.withLock { $0 } == true
      if !isSpent {
        subject.registrar.willSet(subject, keyPath: \.[self])
        // It has hashed the key path once to find the watch, and then again if it could stop that.
        isSpent = lock.withLock { exchange(&teller!.hashCount, with: 2) == 1 }
        subject.registrar.didSet(subject, keyPath: \.[self])
      }
      let current = lock.withLock {
        // The registrar holds a watch that was never stopped, and lets go of it only when it is released itself.
        if isSpent { changedSubject = nil }
        teller = nil
        return self.watch
      }
      if isSpent { current?.isSpent.withLock { $0 = true } }
    }
  }

  private func beginTelling() -> (Subject, Watch?)? {
    lock.withLock {
      guard let changedSubject, teller == nil, exchange(&isDue, with: false) else { return nil }
      teller = (Nesting.thread, 0)
      return (changedSubject, watch)
    }
  }

  static func == (left: ObservationBridge, right: ObservationBridge) -> Bool { left === right }

  func hash(into hasher: inout Hasher) {
    hasher.combine(ObjectIdentifier(self))
    let toTell: Watch? = lock.withLock {
      guard teller?.thread != Nesting.thread else {
        // Every watch that has begun by this first look is being told now.
        if teller!.hashCount == 0 { isDue = false }
        teller!.hashCount += 1
        return nil
      }
      watch = Self.slot.with { slot in
        slot.watch = slot.watch ?? Watch()
        return slot.watch
      }
      return changedSubject != nil && !exchange(&isDue, with: true) ? watch : nil
    }
    // Observation holds its lock meanwhile, so the other thread comes after this key path has been added.
    toTell?.queue.value { DispatchQueue(label: "Observable.tracked") }.async(execute: tell)
  }
}
