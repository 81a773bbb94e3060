import Synchronization

/// Some subscribers of one derived value: an end of the graph, and what keeps the nodes before it live.
///
/// Subscribers of different values are called in the order in which they were added. So a value's subscribers share one of
/// these only if nobody else subscribed between them. They get no message, and read the value's node.
@usableFromInline
final class NodeSubscribers: Node, @unchecked Sendable {
  private static let lastOrder: Atomic<Int> = Atomic(0)

  let table: ObserverTable<Void>
  /// Observation wants to know only that the value has changed, and its transforms may not be able to run by then.
  let isForObservation: Bool
  /// Each stays until its subscription retires. The graph's lock guards them.
  @exclusivity(unchecked) fileprivate(set) var members: [ObjectIdentifier: Member] = [:]
  /// How many of them have not left.
  private let listenerCount: Atomic<Int> = Atomic(0)

  // Only the runner touches these.
  /// Until the first member's job has run, its inputs may be of different moments.
  @exclusivity(unchecked) private var hasBegun: Bool = false
  @exclusivity(unchecked) private var sentAt: Int = 0
  /// Those whose first call is due, and the latches of those who wait for this turn.
  @exclusivity(unchecked) private var waiting: (joiners: [Member], latches: [Latch])?

  private init(of value: Node, backend: Backend, isForObservation: Bool) {
    table = ObserverTable(backend: backend)
    self.isForObservation = isForObservation
    super.init(.end, declared: [value], order: Self.lastOrder.add(1, ordering: .relaxed).newValue)
  }

  override var owned: [(owner: ObjectIdentifier, subscriber: AnyObject)] {
    members.values.compactMap { member in member.owner.map { ($0, member) } }
  }

  // MARK: Subscribing

  /// Gives the subscription the node's value in its turn, and then each change. Observation gets only the changes. The
  /// caller keeps the node's stores alive.
  @usableFromInline
  static func connect(
    _ value: Node, backend: Backend, isForObservation: Bool = false, for subscription: Subscription,
    makeSink: (Listener) -> Sink<Void>
  ) {
    let owner = subscription.owner
    value.retainInGraph()
    var graph = value.lockGraph()!
    let member = Member(of: sharedOrNew(after: value, in: graph, backend, isForObservation), subscription, owner: owner)
    let end = member.end
    end.members[ObjectIdentifier(member)] = member
    end.listenerCount.add(1, ordering: .relaxed)
    if let owner = member.owner { graph.byOwner.insert(member, at: owner) }
    if !isForObservation { graph.changeSubscriberCount(of: end, by: 1) }
    graph.unlockAndTidy()

    subscription.add(sourceStage: member.stage)
    if subscription.keepsOrderOnMainActor {
      for node in reachable(from: value, by: \.declared) where node.declared.isEmpty {
        subscription.willHear(source: node.store?.identity ?? UInt(bitPattern: ObjectIdentifier(node)))
      }
    }
    member.registration = subscription.register(makeSink(member.listener), in: end.table)
    subscription.add(link: member)
    guard let current = end.lockGraph() else { return }
    graph = current
    if !member.hasLeft {
      member.job = graph.post(about: end, .join) { _ in
        end.hasBegun = true
        end.wait { $0.joiners.append(member) }
      }
      member.stamp = member.job!.stamp
    }
    graph.unlockAndSettle(.join)
    end.sweepIfDue()
    extendLifetime(owner)
  }

  /// Takes over the caller's use of the value, and gives it one of the result.
  private static func sharedOrNew(after value: Node, in graph: Graph, _ backend: Backend, _ isForObservation: Bool)
    -> NodeSubscribers
  {
    let last = value.outputs.last?.node.with { $0.kind == .end ? unsafeDowncast($0, to: NodeSubscribers.self) : nil }
    if let last, last.order == lastOrder.load(ordering: .relaxed), !last.isForObservation, !isForObservation {
      last.membership.userCount += 1
      graph.release(value)
      return last
    }
    let new = NodeSubscribers(of: value, backend: backend, isForObservation: isForObservation)
    _ = graph.adopt(new)
    return new
  }

  /// Each of these has its own table, which would never be swept if nobody joined it or sent to it again.
  private func sweepIfDue() {
    guard let graph = lockGraph() else { return }
    graph.subscriptionsUntilSweep -= 1
    let owned = graph.subscriptionsUntilSweep > 0 ? nil : graph.byOwner.all
    if let owned { graph.subscriptionsUntilSweep = 32 + owned.count / 4 }
    graph.lock.unlock()
    for case let member as Member in owned ?? [] where member.subscription.owner == nil { member.subscription.cancel() }
  }

  // MARK: Its turn

  private func wait(_ add: (inout (joiners: [Member], latches: [Latch])) -> Void) {
    waiting = waiting ?? ([], [])
    add(&waiting!)
  }

  override func attend() {
    // A subscriber may have cancelled a later one, whose transforms cannot take this value.
    guard hasBegun, listenerCount.load(ordering: .relaxed) > 0 else { return openLatches(waiting.take()) }
    switch pull(in: GraphScope.forSteps, isProbe: isForObservation && waiting == nil) {
    case .mustWait: return tryAgainLater()
    case .wouldChange: return table.send(())
    case .isCurrent: break
    }
    if exchange(&sentAt, with: changedAt) != changedAt { table.send(()) }
    if _slowPath(waiting != nil || membership.openCount == 0) { admitAndEnd() }
  }

  /// It stays stale meanwhile, so the changes in between share that call.
  private func tryAgainLater() { withGraph { _ = $0.post(about: self, .chore) { _ in } } }

  private func admitAndEnd() {
    let waiting = waiting.take()
    for member in waiting?.joiners ?? [] {
      member.listener.hasJoined = true
      // Observation has read the value by itself. It is told at once if this shows a write that came after that.
      if !isForObservation || withGraph({ $0.latest >= member.stamp }) { member.registration?.send(()) }
    }
    if membership.openCount == 0 {
      let joined = withGraph { _ in members.values.filter(\.listener.hasJoined) }
      for member in joined { member.registration?.cancel() }
    }
    openLatches(waiting)
  }

  private func openLatches(_ waiting: (joiners: [Member], latches: [Latch])?) {
    for latch in waiting?.latches ?? [] { latch.open() }
  }
}

extension NodeSubscribers {
  /// One subscription's place here. The graph's lock guards it.
  final class Member: SourceLink, @unchecked Sendable {
    let end: NodeSubscribers
    let subscription: Subscription
    fileprivate let owner: ObjectIdentifier?
    fileprivate let listener: Listener = Listener()
    /// Set before its job is posted.
    fileprivate var registration: (any Registration)?
    /// The job that makes its first call, and that job's stamp.
    fileprivate var job: Job?
    fileprivate var stamp: Int = 0
    fileprivate var hasLeft: Bool = false

    fileprivate init(of end: NodeSubscribers, _ subscription: Subscription, owner: AnyObject?) {
      (self.end, self.subscription, self.owner) = (end, subscription, owner.map { ObjectIdentifier($0) })
    }

    /// Its latch opens when the changes so far have been passed to the subscription.
    var stage: Latch.Stage {
      { [weak self] in
        guard let self, let graph = end.lockGraph() else { return nil }
        defer { graph.lock.unlock() }
        guard !graph.isIdle, !hasLeft else { return nil }
        let latch = Latch()
        graph.post(about: end, .chore) { [end] _ in end.wait { $0.latches.append(latch) } }
        return latch
      }
    }

    func leave() {
      guard let graph = end.lockGraph() else { return }
      if !exchange(&hasLeft, with: true) {
        end.listenerCount.subtract(1, ordering: .relaxed)
        if !end.isForObservation { graph.changeSubscriberCount(of: end, by: -1) }
        if let job = job.take() { graph.takeBack(job, about: end) }
      }
      graph.unlockAndTidy()
    }

    func retire() {
      let graph = end.lockGraph()!
      end.members[ObjectIdentifier(self)] = nil
      end.members.shrinkIfSparse()
      if let owner { graph.byOwner.remove(self, at: owner) }
      graph.release(end)
      graph.unlockAndTidy()
    }

    /// Under the graph's lock. What a `flatMap` has chosen for the time being does not count.
    func isDerived(from source: Node) -> Bool {
      reachable(from: end) { $0.kind == .flatMap ? [$0.inputNodes[0]] : $0.inputNodes }.contains { $0 === source }
    }
  }
}

/// How a source finds the subscriptions to the values that depend on it now.
extension Node {
  /// In the order of their calls.
  var subscribersAfter: [(end: NodeSubscribers, members: [NodeSubscribers.Member])] {
    guard let graph = lockGraph() else { return [] }
    defer { graph.lock.unlock() }
    let ends = reachable(from: self, by: \.outputNodes).filter { $0.kind == .end }.sorted { $0.order < $1.order }
    return ends.map { unsafeDowncast($0, to: NodeSubscribers.self) }.filter { !$0.isForObservation }
      .map { ($0, Array($0.members.values)) }
  }

  func describeSubscribers() -> [SubscriberRow] {
    subscribersAfter.flatMap { end, members in
      SubscriberRow.make(end.table.liveRows.map { ($0, "") }, of: members.map(\.subscription))
    }
  }

  /// Cancels those of an owner, or that of a token.
  func unsubscribeAfter(_ ownerOrToken: AnyObject) {
    let links = (ownerOrToken as? ObserverToken)?.subscription?.links ?? []
    guard let graph = lockGraph() else { return }
    let members = (graph.byOwner[ObjectIdentifier(ownerOrToken)] + links).compactMap { $0 as? NodeSubscribers.Member }
      .filter { $0.end.graph === graph && $0.isDerived(from: self) }
    graph.lock.unlock()
    for member in members { member.subscription.cancel() }
  }
}
