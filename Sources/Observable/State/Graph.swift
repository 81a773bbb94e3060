/// The live cells that are connected to each other, and the one order in which their sources' changes reach them.
///
/// A job applies one change, and then pulls each outlet after it and calls its subscribers. When a pull finds an input
/// in another graph, the two become one. They never part again, but a cell leaves when it has no users.
@usableFromInline
final class Graph: SerialQueue, @unchecked Sendable {
  /// Guards which cells there are, and how they are connected. It is taken before any serial queue's lock.
  static let structure: Lock = Lock()

  /// Another graph has taken its cells. The lock guards it.
  @exclusivity(unchecked) var isMerged: Bool = false
  // Only the runner touches these.
  /// The outlets that the present change has marked, and how many of them have been seen to.
  @exclusivity(unchecked) private var due: [Borrowed<Outlet>] = []
  @exclusivity(unchecked) private var doneCount: Int = 0
  @exclusivity(unchecked) var plan: Plan = Plan()
  /// A cell of this graph, and its input in a busy one.
  var blockedEdge: (cell: Cell, input: Cell)?

  /// The cell's graph, locked. `hint` may be what this returned before.
  @inline(__always)
  static func locked(for cell: Cell, hint: Graph? = nil) -> Graph {
    var hint = hint
    while true {
      let graph = hint.take() ?? structure.withLock { cell.graph }
      graph.lock.lock()
      if !graph.isMerged { return graph }
      graph.lock.unlock()
    }
  }

  /// The job is given the graph that the cell is in when its turn has come.
  static func run(_ kind: Kind, at cell: Cell, _ job: @escaping (Graph) -> Void) {
    locked(for: cell).runAndUnlock(kind) { job(structure.withLock { cell.graph }) }
  }

  /// For a box's cell that is being given a new result.
  @usableFromInline
  func mark(after cell: Cell) {
    if plan.begin(at: Borrowed(cell)) {
      cell.tellOutputs()
      doneCount = 0
    } else {
      mark(after: CollectionOfOne(cell))
    }
  }

  /// For the cells of a dictionary's keys.
  func mark(afterEach cells: [Cell]) {
    plan.void()
    mark(after: cells)
  }

  @inline(__always)
  private func mark(after cells: some Sequence<Cell>) {
    due.removeAll(keepingCapacity: due.count >= due.capacity / 8)
    doneCount = 0
    for cell in cells {
      cell.tellOutputs()
      cell.markOutputs(due: &due)
    }
    for index in due.indices.dropFirst() where due[index - 1].with({ $0.serial }) > due[index].with({ $0.serial }) {
      return due.sort { $0.with(\.serial) < $1.with(\.serial) }
    }
  }

  /// Calls the subscribers of the marked outlets, in the order in which they were added, as far as that serial.
  func callDue(before serial: Int = .max) {
    while doneCount < due.count, due[doneCount].with({ $0.serial }) < serial {
      let outlet = due[doneCount]
      // A subscriber may have cancelled a later one, whose transforms cannot take this value.
      if outlet.with({ $0.isWanted }) {
        let last = outlet.with { Borrowed<Cell>($0) }
        while let cell = plan.next() {
          cell.with { $0.refresh() }
          if cell == last { break }
        }
        guard outlet.with({ $0.pull(in: self) }) else { return handOverDue() }
        outlet.with { $0.publish() }
      } else {
        plan.void()
      }
      doneCount &+= 1
    }
  }

  /// They come before any other change, which would find them stale already.
  private func handOverDue() {
    let rest = Array(exchange(&due, with: [])[doneCount...])
    merge(number: 0) {
      $0.plan.void()
      ($0.due, $0.doneCount) = (rest, 0)
      $0.callDue()
    }
  }

  /// Tells what lies after a source's cell that it will not change again.
  func end(_ root: Cell) {
    root.isEnded = true
    var ended = [root]
    while let cell = ended.popLast() {
      (cell as? Outlet)?.closeIfEnded()
      for output in cell.outputs.map({ $0.cell.with { $0 } }) where !output.isStale && !output.isEnded {
        output.noteEndedInputs()
        if output.isEnded { ended.append(output) }
      }
    }
  }
}
