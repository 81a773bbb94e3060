import Dispatch

/// The subscribers of one source, and all that a source does with them but send. The public types are faces on it.
///
/// It lives inside its source, and allocates each part when that is first needed. A source without keys has `Never` for
/// `EveryKeyMessage`.
@usableFromInline
struct SubscriberList<Key: Hashable & Sendable, Message, EveryKeyMessage>: ~Copyable, Sendable {
  /// Those of each key, or all of them if there are no keys.
  @usableFromInline
  let table: ObserverTable<Message>
  @usableFromInline
  let everyKey: ObserverTable<EveryKeyMessage>
  private let lazyListings: LazyReference<Listings> = LazyReference()
  private let lazyDemand: LazyReference<Demand<Key>> = LazyReference()
  @usableFromInline
  let backend: Backend

  @usableFromInline
  init(backend: Backend) {
    table = ObserverTable(backend: backend)
    everyKey = ObserverTable(backend: backend)
    self.backend = backend
  }

  // MARK: Subscribing

  /// Returns `nil` if the source has finished.
  @usableFromInline @discardableResult
  func connect(_ sink: Sink<Message>, at key: TableKey<Key> = .unkeyed, for subscription: Subscription)
    -> (any Registration)?
  {
    if subscription.needsListing { list(subscription, at: key) }
    return subscription.register(sink, in: table, at: key)
  }

  @discardableResult
  func connectToEveryKey(_ sink: Sink<EveryKeyMessage>, for subscription: Subscription) -> (any Registration)? {
    if subscription.needsListing { list(subscription) }
    return subscription.register(sink, in: everyKey)
  }

  /// `unkeyed` is the key to report, for a source that has none.
  func connectToDemand(_ sink: Sink<Demand<Key>.Change>, for subscription: Subscription, unkeyed: Key? = nil) {
    list(subscription, as: [])
    lazyDemand.value { Demand(backend: backend) }.connect(sink, for: subscription, watching: table, unkeyed: unkeyed)
  }

  /// Stands for the source in the order of calls on the main actor.
  var identity: ObjectIdentity { UInt(bitPattern: ObjectIdentifier(listings)) }

  private var listings: Listings { lazyListings.value { Listings(backend: backend) } }

  /// Lets the source find the subscription, until that retires.
  func list(
    _ subscription: Subscription, at key: TableKey<Key> = .unkeyed, as traits: Subscription.Traits = .hearsValues
  ) {
    subscription.add(traits)
    subscription.willHear(source: identity)
    // That table closes only when it is released, so it accepts this.
    let entry = Entry<Never>(observer: subscription.owner, attachment: subscription)
    subscription.add(listing: listings.table.add(entry, at: key).registration!)
  }

  // MARK: Ending

  func remove(_ owner: AnyObject) {
    for subscription in lazyListings.value?.subscriptions(of: owner) ?? [] { subscription.cancel() }
    table.remove(Selection(owner: owner))
    everyKey.remove(Selection(owner: owner))
  }

  @inlinable
  func remove(_ owner: AnyObject, key: Key) {
    tellSubscriptions(of: owner, unsubscribedFrom: key)
    table.remove(owner, at: .exact(key))
  }

  @usableFromInline
  func tellSubscriptions(of owner: AnyObject, unsubscribedFrom key: Key) {
    for (listing, _) in lazyListings.value?.table.rows(of: owner, at: .exact(key)) ?? [] {
      (listing.attachment as! Subscription).unsubscribe(listing: listing)
    }
  }

  func finish() {
    // In this order, a send that races with it reaches the subscribers of every key if it reaches anyone.
    table.close()
    if EveryKeyMessage.self != Never.self { everyKey.close() }
  }

  func finish(key: Key) {
    guard let demand = lazyDemand.value else { return table.end(key: key) }
    demand.finish(key) { table.end(key: key) }
  }

  // MARK: Waiting

  /// Waits until the handlers have had all that was sent so far.
  ///
  /// - Parameters:
  ///   - queue: The source's own, if it has one. Otherwise this waits for the sends that are under way.
  ///   - timeout: How long to wait at most.
  ///   - otherSends: Lends an object to the sends that are under way in another table.
  ///   - derived: Gives what to wait for, for the subscribers of derived values.
  nonisolated(nonsending) func drain(
    behind queue: SerialQueue? = nil, isCancellable: Bool, timeout: Duration? = nil,
    otherSends: (AnyObject) -> Void = { _ in }, derived: @escaping @Sendable () -> [Latch] = { [] }
  ) async -> Bool {
    if let timeout { stopIfNegative(timeout, in: "finishAndWait") }
    let limit = timeout.map(DispatchTime.after)
    defer { lazyListings.value?.forgetLatches() }
    let latches = latches(behind: queue, otherSends: otherSends, derived: derived)
    return await Latch.wait(for: latches, isCancellable: isCancellable, limit: limit)
  }

  /// What a drain waits for.
  func latches(
    behind queue: SerialQueue? = nil, otherSends: (AnyObject) -> Void = { _ in },
    derived: @escaping @Sendable () -> [Latch] = { [] }
  ) -> [Latch] {
    let sends =
      queue != nil
      ? queue!.latch
      : Latch.held {
        table.holdDuringWalks($0)
        everyKey.holdDuringWalks($0)
        otherSends($0)
      }
    let listings = lazyListings.value
    return Latch.through([{ sends }]) { listings?.latches(and: derived()) ?? derived() }
  }

  // MARK: Looking

  func holds(_ registration: any Registration) -> Bool { table.holds(registration) || everyKey.holds(registration) }

  func holds(_ subscription: Subscription) -> Bool {
    subscription.registrations.contains { holds($0) } || lazyListings.value.map { subscription.isIn($0.table) } == true
  }

  /// The `debugDescription` of a source.
  func describe(_ source: AnyObject, others: [(Row, unkeyed: String)] = [], derived: [SubscriberRow] = []) -> String {
    let rows = table.liveRows.map { ($0, "") } + others + everyKey.liveRows.map { ($0, "every key: ") }
    return SubscriberRow.describe(
      source, SubscriberRow.make(rows, of: lazyListings.value?.subscriptions() ?? []) + derived)
  }
}

/// One line of a source's `debugDescription`.
struct SubscriberRow {
  private let text: String

  /// Each row comes with what to call it if it has no key.
  static func make(_ rows: [(Row, unkeyed: String)], of all: [Subscription]) -> [SubscriberRow] {
    var subscriptions: [ObjectIdentity: Subscription] = [:]
    for subscription in all {
      for registration in subscription.registrations { subscriptions[registration.identity] = subscription }
    }
    return rows.map { row, unkeyed in
      let subscription = subscriptions[row.registration.identity]
      return SubscriberRow(
        text: (row.key.map { "key \(String(reflecting: $0.erased.base)): " } ?? unkeyed)
          + (row.registration.owner.map { "owner \(type(of: $0)), " } ?? "no owner, ")
          + (subscription?.traits.contains(.once) == true ? "once, " : "") + (subscription?.summary ?? "immediate"))
    }
  }

  static func describe(_ source: Any, _ rows: [SubscriberRow]) -> String {
    let heading = "\(type(of: source)) with \(rows.count) subscriber\(rows.count == 1 ? "" : "s")"
    return ([heading] + rows.map(\.text)).joined(separator: "\n  ")
  }
}

/// A source's subscriptions, by owner and key. Each stays until it retires, which may be long after the source has finished
/// or it was cancelled. Nothing is sent through this table.
private final class Listings: @unchecked Sendable {
  let table: ObserverTable<Never>
  private let lastLatches: Guarded<[Latch]> = Guarded([])

  init(backend: Backend) { table = ObserverTable(backend: backend) }

  func subscriptions(of owner: AnyObject? = nil) -> [Subscription] {
    table.attachments(Selection(owner: owner)).map { unsafeDowncast($0, to: Subscription.self) }
  }

  /// Waits that begin together share one array, or a wait by each handler would take quadratic memory.
  func latches(and others: [Latch]) -> [Latch] {
    var latches = others
    for subscription in subscriptions() where subscription.traits.contains(.hearsValues) {
      subscription.addLatches(to: &latches)
    }
    return lastLatches.withLock { last in
      if !last.elementsEqual(latches, by: ===) { last = latches }
      return last
    }
  }

  func forgetLatches() { lastLatches.withLock { $0 = [] } }
}
