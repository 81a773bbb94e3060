/// What is being made for one subscription.
@usableFromInline
struct Wiring {
  /// Absent if the feeders call the handler as it is.
  var subscription: Subscription?
  var owner: AnyObject?
  var feeders: [any Registration] = []
  var markers: [any Registration] = []
  var rosters: [Roster] = []
  var upstreams: [Upstream] = []

  @usableFromInline
  mutating func add(_ source: Sequencer) { add(source as any Backlogged) }

  mutating func add(_ source: any Backlogged) { upstreams.append(Upstream(source: source)) }

  /// Only a handler that runs later is listed.
  mutating func join(_ rosters: () -> [Roster]) {
    guard let subscription, subscription.goal != nil else { return }
    self.rosters += rosters().filter { $0.insert(subscription) }
  }
}

/// A source that queues what it is to send.
protocol Backlogged: AnyObject, Sendable {
  /// Keeps the object until what is queued now has been sent.
  func holdDuringBacklog(_ object: AnyObject)
}

/// Such a source, as a token knows it.
struct Upstream: Sendable {
  weak var source: (any Backlogged)?
}

/// The attachment of a registration that is no subscriber.
final class Unlisted: Sendable {
  static let mark: Unlisted = Unlisted()
}

/// Where a source's values go: into a feeder, or into an operator before one.
@usableFromInline
typealias Sink<Value> = Handler.Plain<Value>

/// The subscribers of a source: the table that it sends through, and two ways to find them after that has closed.
@usableFromInline
struct Subscribers<Message>: ~Copyable, Sendable {
  @usableFromInline
  let table: ObserverTable<Message>
  /// A *marker* is a registration without a handler, by which `unsubscribe` finds an owner's subscription.
  private let markers: ObserverTable<Never>
  private let roster: LazyReference<Roster> = LazyReference()

  init(backend: Backend) {
    table = ObserverTable(backend: backend)
    markers = ObserverTable(backend: backend)
  }

  /// Returns the feeder, unless the source has finished.
  @usableFromInline @discardableResult
  func connect<Key>(_ sink: Sink<Message>, at key: TableKey<Key> = TableKey<Never>.unkeyed, _ wiring: inout Wiring)
    -> (any Registration)?
  {
    let (subscription, owner) = (wiring.subscription, wiring.owner)
    if owner != nil, let marker = markers.add(Entry(observer: owner, attachment: subscription), at: key).registration {
      wiring.markers.append(marker)
    }
    wiring.join { [roster.value(orMake: Roster.init)] }
    var entry = Entry(watching: owner, attachment: subscription, handler: sink)
    // The table lets go of an owner only after the call, so that its deinit does not hold an immediate handler back.
    if let owner, subscription?.goal == nil { entry = Entry(owner: owner, attachment: subscription) { sink.call($1) } }
    let feeder = table.add(entry, at: key).registration
    if let feeder { wiring.feeders.append(feeder) }
    return feeder
  }

  func remove(_ owner: AnyObject) {
    Subscription.cancel(markers.remove(Selection(owner: owner)))
    table.remove(Selection(owner: owner))
  }

  @inlinable
  func remove(_ owner: AnyObject, key: some Hashable) {
    removeMarkers(of: owner, key: key)
    table.remove(owner, at: .exact(key))
  }

  @usableFromInline
  func removeMarkers(of owner: AnyObject, key: some Hashable) {
    for marked in markers.remove(owner, at: .exact(key)) { (marked as? Subscription)?.markerWasRemoved() }
  }

  /// Where the handlers that run later will be when they have had all that was sent so far.
  var goals: Goals { roster.value?.goals ?? Goals([]) }

  var liveRows: [Row] { table.liveRows.filter { $0.registration.attachment !== Unlisted.mark } }

  /// One line for each live registration.
  func descriptions(unkeyed: String? = nil) -> [String] {
    liveRows.map { registration, key in
      let place = key.map { "key \(String(reflecting: $0.erased.base))" } ?? unkeyed
      let owner = registration.owner.map { "owner \(type(of: $0))" } ?? "no owner"
      let subscription = registration.attachment as? Subscription
      let delivery =
        (subscription?.traits.contains(.once) == true ? "once, " : "") + (subscription?.summary ?? "immediate")
      return (place.map { "\($0): " } ?? "") + "\(owner), \(delivery)"
    }
  }
}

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

/// The `debugDescription` of a source.
func describe(_ source: AnyObject, subscribers lines: [String]) -> String {
  (["\(type(of: source)) with \(lines.count) subscriber\(lines.count == 1 ? "" : "s")"] + lines).joined(
    separator: "\n  ")
}
