/// How a graph comes apart when edges have gone, so that boxes which are connected no longer do not hold each other up.
extension Graph {
  /// Splits it if that is due, frees the lock, and then does what has waited for that.
  func unlockAndTidy() {
    if _slowPath(!looseEnds.isEmpty) { splitIfDue() }
    guard _slowPath(!aftermath.isEmpty) else { return lock.unlock() }
    var aftermath = Optional(exchange(&aftermath, with: []))
    lock.unlock()
    for action in aftermath! { action() }
    Teardown.release(&aftermath)
  }

  /// Searches from two ends by turns, until they meet or one has found all of its part. So it takes time in proportion to
  /// the smaller part, and a long search is paid for by passing up the next few chances.
  private func splitIfDue() {
    discard(looseEnds)
    looseEnds.removeAll { $0.graph !== self }
    searchDebt -= 1
    guard looseEnds.count > 1 else {
      looseEnds = []
      return
    }
    // In the middle of a batch, a part would take with it the jobs that the others are due after.
    guard searchDebt < 0, due.isEmpty else { return }
    let ends = exchange(&looseEnds, with: [])
    var (main, work, pinned) = (Search(from: ends[0]), 0, [Node]())
    for end in ends.dropFirst() where end.graph === self && !main.hasFound(end) {
      var (other, haveMet) = (Search(from: end), false)
      while !haveMet, !main.mayLeave, !other.mayLeave, !(main.isOver && other.isOver) {
        work += 1
        haveMet = other.advance().map(main.hasFound) == true || main.advance().map(other.hasFound) == true
      }
      if !haveMet, main.mayLeave { swap(&main, &other) }
      if !haveMet, other.mayLeave {
        split(other)
      } else {
        if !haveMet { pinned += [main.nodes[0], end] }
        main.absorb(other)
      }
    }
    (looseEnds, searchDebt) = (pinned, min(work / 64, 256))
  }

  private func split(_ part: Search) {
    let new = Graph()
    (new.changeCount, new.latest, new.quietUntil) = (changeCount, latest, quietUntil)
    moveJobs(to: new) { part.hasFound(unsafeDowncast($0.subject!, to: Node.self)) }
    for (owner, subscriber) in part.nodes.flatMap(\.owned) {
      byOwner.remove(subscriber, at: owner)
      new.byOwner.insert(subscriber, at: owner)
    }
    if new.backlog != nil {
      aftermath.append { [self] in for graph in [new, self] { graph.settle(.chore) } }
    }
    // Nobody may use the new graph until all its nodes are in it. Nobody else has it yet, so the order of locks is safe.
    new.lock.withLock { for node in part.nodes { node.homeLock.withLock { node.home = new } } }
  }
}

/// A breadth-first search along edges in both directions, one edge at a time.
private struct Search {
  private(set) var nodes: [Node] = []
  private var isPinned: Bool = false
  private var found: Set<ObjectIdentifier> = []
  private var index: Int = 0
  private var edge: Int = 0

  init(from node: Node) { add(node) }

  var isOver: Bool { index == nodes.count }

  /// The runner belongs to the graph, so a part that it has in hand stays there until the step ends.
  var mayLeave: Bool { isOver && !isPinned }

  func hasFound(_ node: Node) -> Bool { found.contains(ObjectIdentifier(node)) }

  /// Returns the node at the other end of the next edge.
  mutating func advance() -> Node? {
    guard !isOver else { return nil }
    let node = nodes[index]
    guard edge < node.inputs.count + node.outputs.count else {
      (index, edge) = (index + 1, 0)
      return nil
    }
    let next = (edge < node.inputs.count ? node.inputs[edge] : node.outputs[edge - node.inputs.count].node).with { $0 }
    edge += 1
    add(next)
    return next
  }

  mutating func absorb(_ other: Search) { for node in other.nodes { add(node) } }

  private mutating func add(_ node: Node) {
    guard found.insert(ObjectIdentifier(node)).inserted else { return }
    nodes.append(node)
    isPinned = isPinned || node.membership.pinCount > 0
  }
}
