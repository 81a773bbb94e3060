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
  mutating func add(_ source: SerialQueue) { add(source as any Backlogged) }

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
