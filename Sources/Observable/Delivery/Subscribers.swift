/// The registrations that are being made for one ``Subscription``.
@usableFromInline
struct Wiring {
  let subscription: Subscription
  var owner: AnyObject?
  var feeders: [any Registration] = []
  var markers: [any Registration] = []
}

/// Where a source's values go: into a feeder, or into an operator before one.
@usableFromInline
typealias Sink<Value> = Handler.Plain<Value>

/// The subscribers of an emitter or a box: the table that it sends through, and the markers of its subscriptions.
@usableFromInline
struct Subscribers<Message>: ~Copyable, Sendable {
  @usableFromInline
  let table: ObserverTable<Message>
  /// It is never closed while the source lives, so what is still on its way can be cancelled and waited for.
  private let markers: ObserverTable<Never>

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
    // Without an owner to be unsubscribed key by key, one marker is enough.
    if owner != nil || (subscription.isAwaited && wiring.markers.last.map({ markers.holds($0) }) != true) {
      let entry = Entry(observer: owner, attachment: subscription)
      if let marker = markers.add(entry, at: owner == nil ? .unkeyed : key).registration {
        wiring.markers.append(marker)
      }
    }
    let feeder = table.add(Entry(watching: owner, attachment: subscription, handler: sink), at: key).registration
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

  /// After the table has closed: returns when the handlers have had everything that was sent.
  func waitForHandlers() async {
    let caller = HandlerTask.current
    caller?.isFinishing = true
    defer { caller?.isFinishing = false }
    var backoff = Backoff()
    while table.counts(sweeping: false).ending > 0 { await backoff.suspend() }
    let checks = markers.rows().compactMap { ($0.registration.attachment as? Subscription)?.progressCheck() }
    for isDone in checks {
      while !isDone() { await backoff.suspend() }
    }
  }

  /// One line for each live registration.
  func descriptions(unkeyed: String? = nil) -> [String] {
    table.liveRows.map { registration, key in
      let place = key.map { "key \(String(reflecting: $0.erased.base))" } ?? unkeyed
      let owner = registration.owner.map { "owner \(type(of: $0))" } ?? "no owner"
      let delivery = (registration.attachment as? Subscription)?.summary ?? "immediate"
      return (place.map { "\($0): " } ?? "") + "\(owner), \(delivery)"
    }
  }
}

/// The `debugDescription` of a source.
func describe(_ source: AnyObject, subscribers lines: [String]) -> String {
  (["\(type(of: source)) with \(lines.count) subscriber\(lines.count == 1 ? "" : "s")"] + lines).joined(
    separator: "\n  ")
}
