/// Pulls live nodes, for the runner of their graph.
final class GraphScope: Scope, Sendable {
  static let forSteps: GraphScope = GraphScope(stopsAtCycles: true)
  /// A `deinit` or a transform may read a value that is being pulled just then. A snapshot answers that.
  static let forReads: GraphScope = GraphScope(stopsAtCycles: false)

  let stopsAtCycles: Bool

  private init(stopsAtCycles: Bool) { self.stopsAtCycles = stopsAtCycles }

  func resolve(_ node: Node) -> Node { node }

  func add(input: Node, to node: Node) {
    input.retainInGraph()
    let graph = Graph.locked(joining: [node, input])
    graph.addEdge(from: input, to: node)
    if !graph.hasCaughtUp(with: graph.latest) { node.barrier = max(graph.latest, 1) }
    graph.lock.unlock()
  }

  func keepInputs(at slots: [Int], of node: Node) { node.withGraph { $0.keepInputs(at: slots, of: node) } }

  func hasReachedBarrier(of node: Node) -> Bool {
    if node.withGraph({ $0.hasCaughtUp(with: node.barrier) }) { node.barrier = 0 }
    return node.barrier == 0
  }

  /// So that its other subscribers do not each have its body run in vain.
  func postpone(_ node: Node) { node.barrier = node.withGraph { max($0.latest, 1) } }
}

extension Node {
  /// Gives it one more user. If it is not live, it becomes so, after the nodes that it declares. The caller holds no lock,
  /// and keeps their stores alive.
  final func retainInGraph() {
    var path: [(node: Node, next: Int)] = retainIfLive() ? [] : [(self, 0)]
    while let (node, next) = path.popLast() {
      guard next < node.declared.count else {
        node.join()
        continue
      }
      path.append((node, next + 1))
      if !node.declared[next].retainIfLive() { path.append((node.declared[next], 0)) }
    }
  }

  private func retainIfLive() -> Bool {
    guard let graph = lockGraph() else { return false }
    membership.userCount += 1
    graph.lock.unlock()
    return true
  }

  /// A leaf joins under its store's lock, so that it gets each write either in its first result or as a change.
  private func join() {
    let store = store
    store?.lockForReading()
    var isOurs = false
    repeat {
      let graph = declared.isEmpty ? Graph() : Graph.locked(joining: declared)
      if declared.isEmpty { graph.lock.lock() }
      isOurs = graph.adopt(self)
      if isOurs, let store { begin(following: store, in: graph) }
      graph.lock.unlock()
    } while !isOurs && !retainIfLive()
    store?.lock.unlock()
    for input in isOurs ? [] : declared {
      let graph = input.lockGraph()!
      graph.release(input)
      graph.unlockAndTidy()
    }
  }

  private func begin(following store: Store, in graph: Graph) {
    load(from: store, frozen: nil)
    if declared.isEmpty, !store.isFinished { membership.openCount = 1 }
    graph.latest = max(graph.latest, store.stamp)
    // It shows a part of each of these, so whatever uses it must wait for the rest. Their ends settle the graph.
    for batch in store.openBatches {
      graph.latest = graph.post(about: self, batch: batch, .chore) { _ in }.stamp
    }
  }

  /// Calls `read` under the graph's lock if it has a kept result that is current. A runner that has no other job may pull it,
  /// and so shares that run with the subscribers.
  @usableFromInline
  final func readKeptResult(_ read: (Graph) -> Void) {
    guard var graph = lockGraph() else { return }
    guard _slowPath(!graph.isIdle || isStale) else {
      read(graph)
      return graph.lock.unlock()
    }
    guard !graph.isIdle, graph.hasNoChangeToCome else { return graph.lock.unlock() }
    membership.pinCount += 1
    graph.lock.unlock()
    let outcome = pull(in: GraphScope.forReads)
    graph = graph.lockCurrentGraph()
    if outcome == .isCurrent { read(graph) }
    graph.unpin(self)
    graph.unlockAndTidy()
  }
}
