/// The live nodes that are connected with each other, and the one order in which their stores' changes reach them.
///
/// **A write joins this queue while it still holds its store's lock.** So the queue has the changes in the order in which they
/// were stored, each prefix of it is one moment, and an idle queue means that every kept result is current.
///
/// Graphs merge when an edge is to connect them, with their jobs in the order of the stamps. One of them may then be ahead of
/// the other's jobs, so a new edge is of no use until the queue has *caught up* with the latest change that either has seen.
/// They split again when edges go. `Tests/Spin/graph.pml` models this.
///
/// The lock guards the edges and each node's membership. It is taken after a store's.
@usableFromInline
final class Graph: SerialQueue, @unchecked Sendable {
  /// How many changes have been applied. A merged graph goes on from the higher count.
  @exclusivity(unchecked) var changeCount: Int = 0
  /// The stamp of the latest write that any of its leaves shows.
  @usableFromInline @exclusivity(unchecked)
  var latest: Int = 0
  /// The end of the latest batch that it has begun to apply. Nobody is called before the jobs up to there have run.
  @exclusivity(unchecked) var quietUntil: Int = 0
  /// What the next step is to see to. Each is pinned.
  @exclusivity(unchecked) var due: ContiguousArray<Borrowed<Node>> = []
  /// Inputs that the present step has dropped, and whether they led to a subscriber. Each is pinned.
  @exclusivity(unchecked) var dropped: [(input: Node, of: Node, wasWanted: Bool)] = []
  /// The subscriptions that have an owner, and after how many more of any kind to look for dead owners.
  @exclusivity(unchecked) var byOwner: MultiMap<ObjectIdentifier, AnyObject> = MultiMap()
  @exclusivity(unchecked) var subscriptionsUntilSweep: Int = 32
  /// Where edges have gone. If it has come apart, each part has one of these.
  @exclusivity(unchecked) var looseEnds: [Node] = []
  /// After a long search for parts, how many more chances to split are passed up.
  @exclusivity(unchecked) var searchDebt: Int = 0
  /// What is to be done or released once the lock is free.
  @exclusivity(unchecked) var aftermath: [() -> Void] = []
  /// Keeps the chains of successors short.
  @exclusivity(unchecked) private var rank: Int = 0

  init() { super.init() }

  @inline(__always)
  func lockCurrentGraph() -> Graph { unsafeDowncast(lockCurrent(), to: Graph.self) }

  /// Whether the runner is the only one, and has run every job up to that stamp.
  func hasCaughtUp(with stamp: Int) -> Bool {
    backlog.map { $0.otherRunners.isEmpty && $0.jobs.first?.stamp ?? .max > stamp } ?? true
  }

  /// Whether every write so far has been applied, and no other thread is at work here.
  var hasNoChangeToCome: Bool { isIdle || (runner == Writer.current && hasCaughtUp(with: .max - 1)) }

  @usableFromInline
  func discard(_ garbage: some Any) { aftermath.append { extendLifetime(garbage) } }

  /// Inside a `modify`, it does so when that has ended.
  func settle(_ kind: Kind) {
    Writer.current.with { writer in
      let start = writer.unsettled.count
      writer.settleLater(self, kind)
      writer.settle(from: start)
    }
  }

  func unlockAndSettle(_ kind: Kind) {
    lock.unlock()
    settle(kind)
  }

  // MARK: Merging

  /// Locks one graph that has all these live nodes, of which there is at least one.
  static func locked(joining nodes: [Node]) -> Graph {
    var (graph, isWhole) = (nodes[0].lockGraph()!, nodes.count == 1)
    // While the lock is free for a merge, an earlier node may be split off again.
    while !isWhole {
      isWhole = true
      for node in nodes {
        guard let other = node.graph, other !== graph else { continue }
        (graph, isWhole) = (graph.relock(mergingWith: other, of: node, for: nodes[0]), false)
      }
    }
    return graph
  }

  /// Returns the first node's graph, locked. It merges nothing if either node has moved meanwhile.
  private func relock(mergingWith other: Graph, of node: Node, for first: Node) -> Graph {
    if ObjectIdentifier(other) < ObjectIdentifier(self) {
      lock.unlock()
      other.lock.lock()
      lock.lock()
    } else {
      other.lock.lock()
    }
    guard first.graph === self, node.graph === other else {
      other.lock.unlock()
      lock.unlock()
      return first.lockGraph()!
    }
    let (kept, given) = rank >= other.rank ? (self, other) : (other, self)
    kept.take(given)
    given.lock.unlock()
    return kept
  }

  private func take(_ other: Graph) {
    absorb(other)
    (rank, changeCount) = (max(rank, other.rank + 1), max(changeCount, other.changeCount))
    (latest, quietUntil) = (max(latest, other.latest), max(quietUntil, other.quietUntil))
    subscriptionsUntilSweep = max(subscriptionsUntilSweep, other.subscriptionsUntilSweep)
    due += exchange(&other.due, with: [])
    dropped += exchange(&other.dropped, with: [])
    looseEnds += exchange(&other.looseEnds, with: [])
    aftermath += exchange(&other.aftermath, with: [])
    byOwner.merge(&other.byOwner)
  }
}

extension Node {
  /// The graph that it is in just now, if it is live. That stays so only under the graph's lock.
  final var graph: Graph? {
    homeLock.withLock {
      while let successor = home?.successor.value { home = successor }
      return home.map { unsafeDowncast($0, to: Graph.self) }
    }
  }

  /// Returns `nil` if it is not live.
  @usableFromInline
  final func lockGraph() -> Graph? {
    // Trying a lock keeps to no order, and spares a second look. With that lock, the node stays there and keeps the graph.
    homeLock.lock()
    let home = home.map(Borrowed.init)
    let isLocked = home?.with { $0.tryLockIfCurrent() }
    homeLock.unlock()
    return isLocked == false ? lockGraphSlowly() : home?.with { unsafeDowncast($0, to: Graph.self) }
  }

  @inline(never)
  private func lockGraphSlowly() -> Graph? {
    while let graph {
      graph.lock.lock()
      if !graph.successor.isMade, homeLock.withLock({ home === graph }) { return graph }
      graph.lock.unlock()
    }
    return nil
  }

  /// For a node that is live.
  final func withGraph<Result>(_ body: (Graph) -> Result) -> Result {
    let graph = lockGraph()!
    defer { graph.lock.unlock() }
    return body(graph)
  }

  final var inputNodes: [Node] { inputs.map { $0.with { $0 } } }

  final var outputNodes: [Node] { outputs.map { $0.node.with { $0 } } }
}

/// Each node that can be reached, once, and the first too.
func reachable(from first: Node, by neighbours: (Node) -> [Node]) -> [Node] {
  var (found, seen, index) = ([first], Set([ObjectIdentifier(first)]), 0)
  while index < found.count {
    for next in neighbours(found[index]) where seen.insert(ObjectIdentifier(next)).inserted { found.append(next) }
    index += 1
  }
  return found
}
