/// How a graph's jobs run. Each first does something under the lock, such as applying a change and marking. Then comes the
/// *step*: with the lock free, the runner sees to the nodes that are due.
extension Graph {
  /// Under the lock. The node stays live while the job waits, and takes it along if the graph splits.
  @discardableResult
  func post(
    about node: Node, batch: Batch? = nil, stamp: Int = Stamp.next(), _ kind: Kind, _ apply: @escaping (Graph) -> Void
  ) -> Job {
    node.membership.userCount += 1
    let work = Job.Work.locked { queue in
      let graph = unsafeDowncast(queue, to: Graph.self)
      graph.begin(about: node, batch: batch, apply)
      graph.step(after: {}, then: { $0.unlockAndTidy() })
    }
    let job = Job(work, batch: batch, stamp: stamp, subject: node)
    post(job, kind, by: Writer.current)
    return job
  }

  /// Under the lock. Nothing happens if the job has begun.
  func takeBack(_ job: Job, about node: Node) {
    guard let work = takeBack(job) else { return }
    discard(work)
    // In the middle of a batch, what is due was waiting for this job's step.
    if let first = due.first, backlog!.jobs.isEmpty { first.with { _ = post(about: $0, .chore) { _ in } } }
    release(node)
  }

  func begin(about node: Node, batch: Batch?, _ apply: (Graph) -> Void) {
    node.pin(in: &due)
    node.membership.userCount -= 1
    if let batch { (quietUntil, latest) = (max(quietUntil, batch.end), max(latest, batch.end)) }
    apply(self)
  }

  /// Under the lock, for a leaf that has been given a new result.
  @usableFromInline
  func didChange(_ leaf: Node) {
    changeCount &+= 1
    leaf.changedAt = changeCount
    leaf.markOutputs(due: &due)
  }

  /// The same, for a store's own node when the store has finished or been released.
  func didEnd(_ node: Node) {
    guard node.membership.openCount > 0 else { return }
    changeOpenCount(of: node, by: -1) { if $0.order > 0 { $0.pin(in: &due) } }
  }

  /// For a writer that has applied a change to an idle graph. It is the runner for that step alone, since it has its store's
  /// queue to get back to.
  @usableFromInline
  func runOneStep(by writer: Borrowed<Writer>, after first: () -> Void) {
    (runner, isRunnerOnAChore) = (writer, false)
    step(after: first) { graph in
      if _fastPath(graph.backlog == nil) {
        graph.runner = nil
      } else {
        graph.leave(writer)
        writer.with { $0.settleLater(graph, .join) }
      }
      graph.unlockAndTidy()
    }
  }

  /// Calls `first`, and then sees to the nodes that are due, unless a batch has more to come. `last` gets the graph, locked.
  @inline(__always)
  private func step(after first: () -> Void, then last: (Graph) -> Void) {
    var nodes: ContiguousArray<Borrowed<Node>> = []
    if _fastPath(backlog == nil) || !isInTheMiddleOfABatch { swap(&nodes, &due) }
    lock.unlock()
    first()
    var index = 1  // A range would allocate in a debug build.
    while index < nodes.count, nodes[index &- 1].with({ $0.order }) <= nodes[index].with({ $0.order }) { index &+= 1 }
    if index < nodes.count { nodes.sort { $0.with(\.order) < $1.with(\.order) } }
    index = 0
    while index < nodes.count {
      nodes[index].with { if $0.order > 0 { $0.attend() } }
      index &+= 1
    }
    lock.lock()
    (successor.isMade ? Borrowed(unsafeDowncast(relockSuccessor(), to: Graph.self)) : Borrowed(self)).with {
      $0.endStep(&nodes)
      last($0)
    }
    extendLifetime(self)  // It keeps its successors.
  }

  private var isInTheMiddleOfABatch: Bool { backlog?.jobs.first.map { $0.stamp < quietUntil } ?? false }

  @inline(__always)
  private func endStep(_ nodes: inout ContiguousArray<Borrowed<Node>>) {
    let isWorthKeeping = nodes.capacity <= max(nodes.count &* 8, 16)
    while let node = nodes.popLast() { node.with { unpin($0) } }
    if _slowPath(!dropped.isEmpty) { releaseDropped() }
    if isWorthKeeping, due.capacity == 0 { swap(&due, &nodes) }
  }

  @inline(__always)
  func unpin(_ node: Node) {
    node.membership.pinCount &-= 1
    removeIfUnused(node)
  }

  private func releaseDropped() {
    for (input, node, wasWanted) in exchange(&dropped, with: []) {
      if wasWanted { changeSubscriberCount(of: input, by: -1) }
      looseEnds += [node, input]
      unpin(input)
    }
  }
}
