import Synchronization

/// The way from a box or a dictionary into a graph, for as long as something there follows it.
@usableFromInline
final class Feed: @unchecked Sendable {
  /// It has the source's state as of the last change that the graph has seen.
  @usableFromInline
  let cell: Cell
  /// The version of the source's newest change.
  @usableFromInline
  let committed: Atomic<Int>
  /// That of the cell's state. Only the graph's runner changes it.
  @exclusivity(unchecked) private var applied: Int
  /// Only the source's runner touches it.
  @exclusivity(unchecked) private var lastGraph: Graph?

  init(cell: Cell, version: Int) {
    (self.cell, applied) = (cell, version)
    committed = Atomic(version)
  }

  var isCurrent: Bool { applied == committed.load(ordering: .acquiring) }

  /// For a job of the source's. The graph gets the change before the source's own subscribers do, so whatever they write
  /// comes after it.
  ///
  /// - Parameters:
  ///   - apply: Stores the change and marks what lies after it.
  ///   - later: Makes a closure that does the same, if the graph is busy.
  ///   - own: Calls the source's own subscribers. If it is given the graph, it may call some of the graph's in between.
  @usableFromInline
  func send(version: Int, apply: (Graph) -> Void, later: () -> (Graph) -> Void, own: (Graph?) -> Void) {
    let graph = Graph.locked(for: cell, hint: lastGraph)
    var isQueued = false
    graph.runAndUnlock(.relay, by: Writer.current) {
      run(version, in: graph, apply: apply, own: own)
    } later: {
      isQueued = true
      return { [self, apply = later()] in
        run(version, in: Graph.structure.withLock { cell.graph }, apply: apply) { _ in }
      }
    }
    if graph !== lastGraph { lastGraph = graph }
    if isQueued { own(nil) }
  }

  @inline(__always)
  private func run(_ version: Int, in graph: Graph, apply: (Graph) -> Void, own: (Graph?) -> Void) {
    applied = version
    apply(graph)
    own(graph)
    graph.callDue()
  }

  /// The source has finished, or has been released.
  func end() { Graph.run(.chore, at: cell) { [cell] in $0.end(cell) } }
}
