import Synchronization

/// Where a source's values go: into a handler, an operator or a mailbox.
@usableFromInline
typealias Sink<Value> = Handler.Plain<Value>

/// A part of a subscription that no table or list keeps track of, such as its place among a derived value's subscribers.
protocol SourceLink: AnyObject, Sendable {
  /// Whether values come in through it.
  var isSource: Bool { get }

  /// Those that it has made by itself.
  var registrations: [any Registration] { get }

  /// The subscription wants no more values. This may be called again.
  func leave()

  /// The same, but what the link has taken already is still wanted.
  func finish()

  /// The subscription's last call has ended.
  func retire()
}

extension SourceLink {
  var isSource: Bool { true }

  var registrations: [any Registration] { [] }

  func finish() { leave() }
}

/// All that belongs to one subscriber, unless its handler lies in a table by itself.
///
/// It has a registration for each key or source, which passes values on. This class alone serves a handler that is called
/// at once, and a mailbox keeps the values for later. It *closes* when nothing more can be sent to it, and *retires* when
/// its last call has ended too.
@usableFromInline
class Subscription: Latch.Blocker, @unchecked Sendable {
  /// What its sources and operators have said of it, as it was connected to them.
  @usableFromInline
  struct Traits: OptionSet, Sendable {
    /// A source promises one call at a time.
    static let serial: Traits = Traits(rawValue: 1 << 0)
    static let ignoresBackpressure: Traits = Traits(rawValue: 1 << 1)
    static let once: Traits = Traits(rawValue: 1 << 2)
    /// It hears a source's values, and not only its `demand`.
    static let hearsValues: Traits = Traits(rawValue: 1 << 3)
    static let queuesInOperators: Traits = Traits(rawValue: 1 << 4)
    static let reportsDrops: Traits = Traits(rawValue: 1 << 5)
    /// Its token has been told to finish.
    static let finishing: Traits = Traits(rawValue: 1 << 6)

    @usableFromInline
    let rawValue: UInt8

    @usableFromInline
    init(rawValue: UInt8) { self.rawValue = rawValue }
  }

  @usableFromInline
  let hasBeenCancelled: Atomic<Bool> = Atomic(false)
  private let traitBits: Atomic<UInt8> = Atomic(0)
  @usableFromInline
  let hasOwner: Bool
  @usableFromInline
  let weakOwner: Weak
  @usableFromInline
  let lock: Lock = Lock()

  // The lock guards these.
  @exclusivity(unchecked) private var isConnecting: Bool = true
  @exclusivity(unchecked) private var hasLeftSources: Bool = false
  @exclusivity(unchecked) private var ownRegistrations: [any Registration] = []
  /// Its entries in the sources' lists of subscriptions. Absent once it has retired.
  @exclusivity(unchecked) private var listings: [any Registration]? = []
  @exclusivity(unchecked) private var ownLinks: [any SourceLink] = []
  /// Those listings whose keys its owner was unsubscribed from.
  @exclusivity(unchecked) private var unsubscribed: Set<ObjectIdentity> = []
  @exclusivity(unchecked) private var sourceStages: [Latch.Stage] = []
  /// Those nearest to the handler come first.
  @exclusivity(unchecked) private var operatorStages: [Latch.Stage] = []
  /// Where each of several merged sources begins.
  @exclusivity(unchecked) private var sourceMarks: [Mark] = []
  @exclusivity(unchecked) private var dropHandlers: [() -> Void] = []

  @usableFromInline
  init(owner: AnyObject?) {
    weakOwner = Weak(owner)
    hasOwner = owner != nil
  }

  @inlinable @inline(__always)
  final var owner: AnyObject? { weakOwner.object }

  @inlinable @inline(__always)
  final var isCancelled: Bool { hasBeenCancelled.load(ordering: .acquiring) }

  final var traits: Traits { Traits(rawValue: traitBits.load(ordering: .relaxed)) }

  final var registrations: [any Registration] { lock.withLock { ownRegistrations } + links.flatMap(\.registrations) }

  final var links: [any SourceLink] { lock.withLock { ownLinks } }

  // MARK: For mailboxes to override

  var isImmediate: Bool { true }

  /// Whether a call of its handler may be suspended.
  var maySuspend: Bool { false }

  var pendingCount: Int { 0 }

  var droppedCount: Int { 0 }

  /// Where the handler runs, and how much waits.
  var summary: String { "immediate" }

  /// Opens when the handler has had all that was accepted so far. Absent if it has.
  var latchForHandler: Latch? { nil }

  /// Whether it must be told of each source.
  var keepsOrderOnMainActor: Bool { false }

  func willHear(source: ObjectIdentity) {}

  /// Nothing more is to be accepted. It is to ``retire()`` once no call waits or runs.
  func close(droppingWaiting: Bool) { retire() }

  /// Leaves everything that knows of it. A subclass releases its handler first.
  @usableFromInline
  func retire() {
    leaveSources()
    let (listings, links) = lock.withLock { (self.listings.take(), exchange(&ownLinks, with: [])) }
    for listing in listings ?? [] { listing.cancel() }
    for link in links { link.retire() }
    releaseDropHandlers()
  }

  // MARK: Connecting

  /// The last sink before the handler or the mailbox. When the sources have all let go of it, nothing more can be sent, and
  /// the subscription closes.
  @inlinable @inline(__always)
  final func makeSink<Value>(_ body: @escaping (Value) -> Void) -> Sink<Value> {
    Sink { [closer = makeCloser()] value in
      body(value)
      extendLifetime(closer)
    }
  }

  @usableFromInline
  final func makeCloser() -> Finally { Finally { [self] in close(droppingWaiting: hasOwner && owner == nil) } }

  /// Calls the handler at once, with the owner if there is one.
  @inlinable @inline(__always)
  final func makeImmediateCall<Value>(_ handler: @escaping (AnyObject?, Value) -> Void) -> (Value) -> Void {
    hasOwner ? { [self] in if let owner { handler(owner, $0) } } : { handler(nil, $0) }
  }

  /// Adds a registration, which is cancelled at once if the subscription has ended. Returns `nil` if the table is closed.
  @usableFromInline
  final func register<Message, Key>(
    _ sink: Sink<Message>, in table: borrowing ObserverTable<Message>, at key: TableKey<Key> = TableKey<Never>.unkeyed
  ) -> (any Registration)? {
    guard let registration = makeRegistration(sink, in: table, at: key) else { return nil }
    let isLate = lock.withLock {
      ownRegistrations.append(registration)
      return hasLeftSources
    }
    if isLate { registration.cancel() }
    return registration
  }

  /// The same, for a link that cancels it itself.
  final func makeRegistration<Message, Key>(
    _ sink: Sink<Message>, in table: borrowing ObserverTable<Message>, at key: TableKey<Key>
  ) -> (any Registration)? {
    let owner = owner
    guard hasOwner == (owner != nil) else { return nil }
    var entry = Entry(watching: owner, handler: sink)
    // The table then lets go of the owner only after the call, so that its deinit does not hold the handler back.
    if let owner, isImmediate { entry = Entry(owner: owner) { sink.call($1) } }
    return table.add(entry, at: key).registration
  }

  /// Whether its sources must be able to find it, to wait for it, end it or describe it.
  final var needsListing: Bool { hasOwner || !isImmediate || !traits.isDisjoint(with: [.once, .queuesInOperators]) }

  final func add(listing: any Registration) {
    if lock.withLock({ listings?.append(listing) }) == nil { listing.cancel() }
  }

  final func add(link: any SourceLink) {
    let (isLate, hasRetired) = lock.withLock {
      if listings != nil { ownLinks.append(link) }
      return (hasLeftSources, listings == nil)
    }
    if isLate { link.leave() }
    if hasRetired { link.retire() }
  }

  final func add(_ traits: Traits) { traitBits.bitwiseOr(traits.rawValue, ordering: .relaxed) }

  /// For a source that queues what it is to send. The stage must not keep that source alive.
  @usableFromInline
  final func add(sourceStage: @escaping Latch.Stage) {
    add(.serial)
    lock.withLock { sourceStages.append(sourceStage) }
  }

  /// For an operator that queues, before it connects to its source.
  final func add(operatorStage: @escaping Latch.Stage) {
    add(.queuesInOperators)
    lock.withLock { operatorStages.append(operatorStage) }
  }

  /// Lets one value through, however many senders race, and leaves the sources.
  final func first<Value>(into sink: Sink<Value>) -> Sink<Value> {
    add(.once)
    let isClaimed = Guarded(false)
    return Sink { [self] value in
      guard !isClaimed.withLock({ exchange(&$0, with: true) }) else { return }
      leaveSources()
      sink.call(value)
    }
  }

  final func didConnect() { cancelIfUnsubscribed { isConnecting = false } }

  // MARK: Drops

  final func add(dropHandler: @escaping () -> Void) {
    add(.reportsDrops)
    lock.withLock { dropHandlers.append(dropHandler) }
  }

  @usableFromInline
  final func reportDrop() {
    guard traits.contains(.reportsDrops) else { return }
    for handler in lock.withLock({ dropHandlers }) { handler() }
  }

  final func releaseDropHandlers() {
    if traits.contains(.reportsDrops) { Teardown.release { lock.withLock { exchange(&dropHandlers, with: []) } } }
  }

  // MARK: Ending

  /// Its owner was unsubscribed from one key. It goes on while it has other keys or sources.
  final func unsubscribe(listing: any Registration) { cancelIfUnsubscribed { unsubscribed.insert(listing.identity) } }

  private func cancelIfUnsubscribed(after change: () -> Void) {
    let isOver = lock.withLock {
      change()
      return !isConnecting && !unsubscribed.isEmpty && !ownLinks.contains(where: \.isSource)
        && unsubscribed.count == listings?.count
    }
    if isOver { cancel() }
  }

  /// What waits still arrives. Each caller cancels them all, so that none returns while another has yet to stop the calls.
  final func leaveSources() {
    let (registrations, links) = lock.withLock {
      hasLeftSources = true
      return (ownRegistrations, ownLinks)
    }
    for link in links { link.leave() }
    for registration in registrations { registration.cancel() }
  }

  /// Leaves each source once that has passed on what it has queued so far.
  final func finish() {
    add(.finishing)
    let (marks, stages) = lock.withLock { ([Mark()] + sourceMarks + [markUnderLock], sourceStages) }
    for (start, end) in zip(marks, marks.dropFirst()) {
      _ = Latch.through(stages[start.stages..<end.stages]) { [self] in
        leave(from: start, to: end) { $0.finish() }
        return []
      }
    }
  }

  @usableFromInline
  final func cancel() {
    hasBeenCancelled.store(true, ordering: .releasing)
    close(droppingWaiting: true)
    leaveSources()
  }

  // MARK: Finding and waiting

  final func isIn<Message>(_ table: borrowing ObserverTable<Message>) -> Bool {
    lock.withLock { ownRegistrations + (listings ?? []) }.contains { table.holds($0) }
  }

  /// Adds what to wait for, until the handler has had the values that have come in from the sources.
  final func addLatches(to all: inout [Latch]) {
    if traits.contains(.queuesInOperators) {
      all += latches(behind: [])
    } else if let latch = latchForHandler {
      all.append(latch)
    }
  }

  /// What to wait for, for the values that are still with the sources too.
  final var latchesFromSources: [Latch] {
    let calls: Latch.Stage = { [self] in Latch.heldDuringCalls(of: registrations) }
    return latches(behind: [calls] + (isCancelled ? [] : lock.withLock { sourceStages }))
  }

  /// Blocks until the operators have ended the calls that they are making outside any send.
  final func waitForOperators() { for stage in lock.withLock({ operatorStages }) { _ = stage()?.block() } }

  final func latches(behind earlier: [Latch.Stage]) -> [Latch] {
    let stages = earlier + lock.withLock { operatorStages }.reversed()
    return Latch.through(stages[...]) { [self] in latchForHandler.map { [$0] } ?? [] }
  }
}

/// How it leaves some of its sources. They connect one after another, so each has a stretch of its lists.
extension Subscription {
  /// How long those lists were at some moment.
  fileprivate struct Mark {
    var registrations: Int = 0
    var links: Int = 0
    var stages: Int = 0
  }

  /// All that is connected between making this and ``didConnect()``.
  final class Branch: Sendable {
    private let subscription: Subscription
    private let start: Mark
    private let state: Guarded<(end: Mark?, hasLeft: Bool)> = Guarded((nil, false))

    init(of subscription: Subscription) {
      (self.subscription, start) = (subscription, subscription.lock.withLock { subscription.markUnderLock })
    }

    func didConnect() {
      let end = subscription.lock.withLock { subscription.markUnderLock }
      leave { $0.end = end }
    }

    func leave() { leave { $0.hasLeft = true } }

    private func leave(after change: (inout (end: Mark?, hasLeft: Bool)) -> Void) {
      let end = state.withLock { state in
        change(&state)
        return state.hasLeft ? state.end : nil
      }
      if let end { subscription.leave(from: start, to: end) { $0.leave() } }
    }
  }

  final func willConnectToAnotherSource() { lock.withLock { sourceMarks.append(markUnderLock) } }

  private var markUnderLock: Mark {
    Mark(registrations: ownRegistrations.count, links: ownLinks.count, stages: sourceStages.count)
  }

  private func leave(from start: Mark, to end: Mark, link leave: (any SourceLink) -> Void) {
    let (registrations, links) = lock.withLock { (ownRegistrations, ownLinks) }
    for link in links.prefix(end.links).dropFirst(start.links) { leave(link) }
    for registration in registrations[start.registrations..<end.registrations] { registration.cancel() }
  }
}

extension Latch {
  /// Opens when the calls that are under way have ended.
  static func heldDuringCalls(of registrations: [any Registration]) -> Latch? {
    held { for registration in registrations { registration.holdDuringCalls($0) } }
  }
}
