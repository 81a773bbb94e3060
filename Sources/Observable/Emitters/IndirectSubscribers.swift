import Synchronization

/// A keyed emitter's subscriptions to patterns, and to sets that change. Each has one registration here, so that it ends as
/// any other does. No send walks over these: it calls those that the index names.
@usableFromInline
final class IndirectSubscribers<Message>: Sendable {
  private final class Members: Sendable {
    let table: ObserverTable<Message>

    init(backend: Backend) { table = ObserverTable(backend: backend) }
  }

  @usableFromInline
  let index: PatternIndex = PatternIndex()
  /// A send calls the members during a walk of this. They end when its one handler is released, so that send completes.
  /// Its message means nothing.
  @usableFromInline
  let gate: ObserverTable<Bool>
  @usableFromInline
  let isFinished: Atomic<Bool> = Atomic(false)
  private let members: Members

  init(backend: Backend) {
    gate = ObserverTable(backend: backend)
    members = Members(backend: backend)
    let end = Finally { [members] in members.table.close() }
    gate.add(Entry(handler: Sink<Bool> { _ in extendLifetime(end) }))
  }

  /// Calls `first`, and then those whose patterns matched the key before that.
  @inlinable @inline(__always)
  func send(_ message: Message, key: String, under pressure: Backpressure?, after first: () -> Void) {
    gate.send(true) {
      let interests = isFinished.load(ordering: .acquiring) ? [] : index.interests(in: key)
      first()
      for interest in interests { Backpressure.apply(pressure) { interest.registration.send(message) } }
    }
  }

  func finish() {
    isFinished.store(true, ordering: .sequentiallyConsistent)
    gate.close()
  }

  /// Returns how to give the subscription its patterns. Those calls must come one at a time.
  func connect(_ sink: Sink<Message>, for subscription: Subscription, keeping following: Following?)
    -> @Sendable (Set<TopicPattern>) -> Void
  {
    let member = Guarded<(registration: (any Registration)?, interests: [PatternIndex.Interest])>((nil, []))
    @Sendable func replace(with patterns: Set<TopicPattern>, isLast: Bool, in index: PatternIndex) {
      member.withLock { member in
        guard let registration = isLast ? member.registration.take() : member.registration else { return }
        member.interests = index.replace(member.interests, with: patterns, of: registration)
      }
    }
    let end = Finally { [index] in replace(with: [], isLast: true, in: index) }
    let ending = Sink<Message> {
      sink.call($0)
      extendLifetime((end, following))
    }
    let registration = subscription.register(ending, in: members.table)
    member.withLock { $0.registration = registration }
    extendLifetime(end)
    return { [index] in replace(with: $0, isLast: false, in: index) }
  }

  /// For a subscription whose keys have registrations of their own. This one is not counted, and never called.
  func anchor(_ subscription: Subscription, keeping following: Following) {
    _ = subscription.register(Sink { _ in extendLifetime(following) }, in: members.table, at: .exact(0))
  }

  /// How many subscriptions to patterns are live.
  var count: Int {
    _ = members.table.counts()  // It removes the anchors of dead owners too.
    return members.table.count()
  }

  var patternRows: [(Row, unkeyed: String)] {
    members.table.liveRows.filter { $0.key == nil }.map { ($0, "patterns: ") }
  }
}

/// The subscription to a set that changes, which lasts as long as this does.
final class Following: Sendable {
  private let token: Guarded<ObserverToken?> = Guarded(nil)

  /// The set is read first, since the first call may have to wait behind a change.
  func follow<Element>(_ set: ReadOnlyValue<Set<Element>>, _ apply: @escaping @Sendable (Set<Element>) -> Void) {
    apply(withoutTracking { set.value })
    let new = set.events.subscribe(apply)
    token.withLock { $0 = new }
  }
}

/// The registrations of one subscription whose keys come and go.
final class ChangingKeys<Key: Hashable & Sendable>: SourceLink, @unchecked Sendable {
  private let lock: Lock = Lock()
  // The lock guards these.
  private var hasLeft: Bool = false
  /// Each stays until its last call has ended.
  private var all: [ObjectIdentity: any Registration] = [:]
  /// Only the changes touch it, which come one at a time.
  private var byKey: [Key: any Registration] = [:]

  var registrations: [any Registration] { lock.withLock { Array(all.values) } }

  func replace(with keys: Set<Key>, register: (Key) -> (any Registration)?) {
    var old = exchange(&byKey, with: [:])
    for key in keys { byKey[key] = old.removeValue(forKey: key) ?? register(key).map(add) }
    for registration in old.values {
      registration.cancel()
      registration.holdDuringCalls(Finally { [self] in forget(registration) })
    }
  }

  private func add(_ registration: any Registration) -> any Registration {
    let isLate = lock.withLock {
      all[registration.identity] = registration
      return hasLeft
    }
    if isLate { registration.cancel() }
    return registration
  }

  private func forget(_ registration: any Registration) {
    lock.withLock {
      all[registration.identity] = nil
      all.shrinkIfSparse()
    }
  }

  func leave() {
    lock.withLock { hasLeft = true }
    for registration in registrations { registration.cancel() }
  }

  func retire() {}
}
