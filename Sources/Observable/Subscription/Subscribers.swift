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

  @usableFromInline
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

/// The `debugDescription` of a source.
func describe(_ source: AnyObject, subscribers lines: [String]) -> String {
  (["\(type(of: source)) with \(lines.count) subscriber\(lines.count == 1 ? "" : "s")"] + lines).joined(
    separator: "\n  ")
}
