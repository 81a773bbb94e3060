/// The live cells that are connected to each other, and the one order in which their sources' changes reach them.
///
/// A round applies one change, and then pulls each outlet after it and calls its subscribers. When a pull finds an input
/// in another graph, the two become one. They never part again, but a cell leaves when it has no users.
@usableFromInline
final class Graph: Sequencer, Scope, @unchecked Sendable {
  /// Guards which cells there are, and how they are connected. It is taken before any sequencer's lock.
  static let structure: Lock = Lock()

  /// Another graph has taken its cells. The lock guards it.
  @exclusivity(unchecked) private var isMerged: Bool = false
  // Only the runner touches these.
  /// The outlets that the present change has marked, and how many of them have been seen to.
  @exclusivity(unchecked) private var due: [Borrowed<Outlet>] = []
  @exclusivity(unchecked) private var doneCount: Int = 0
  @exclusivity(unchecked) private var plan: Plan = Plan()
  /// A cell of this graph, and its input in a busy one.
  private var blockedEdge: (cell: Cell, input: Cell)?

  // MARK: Rounds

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

  /// The round is given the graph that the cell is in when its turn has come.
  static func run(_ kind: Kind, at cell: Cell, _ round: @escaping (Graph) -> Void) {
    locked(for: cell).runAndUnlock(kind) { round(structure.withLock { cell.graph }) }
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

  // MARK: Edges

  /// The formula's live cell, with one more user. New cells join that component, or else the first that they meet.
  static func acquireUnderLock(_ formula: Formula, joining component: Component?) -> Cell {
    var (component, made): (Component?, [Cell]) = (component, [])
    let cell = formula.cell(isLive: true) {
      component = component ?? $0.liveCell?.component
      return $0.liveCell
    } didMake: { formula, cell in
      formula.liveCell = cell
      for input in cell.inputs { input.cell.with { $0.userCount += 1 } }
      made.append(cell)
    }
    let home = component ?? Component()
    for cell in made { cell.component = home }
    cell.userCount += 1
    return cell
  }

  /// Adds 1 or -1 to the cell's audience, and so perhaps to those before it. Returns how to tell them, after the lock.
  static func changeAudienceUnderLock(of cell: Cell, by change: Int) -> () -> Void {
    var (unvisited, keys): ([Cell], [Cell]) = ([cell], [])
    while let cell = unvisited.popLast() {
      cell.audience += change
      guard cell.audience == max(change, 0) else { continue }
      unvisited += cell.inputCells.reversed()
      if cell.kind == .key { keys.append(cell) }
    }
    return { for key in keys { run(.chore, at: key) { _ in key.audienceDidChange() } } }
  }

  /// Takes one user from the cell. One that has none left goes, and is no longer a user of its inputs.
  static func release(_ cell: Cell) {
    run(.chore, at: cell) { graph in
      graph.plan.void()
      var (unvisited, gone, elsewhere): ([Cell], [Cell], [Cell]) = ([cell], [], [])
      var tell: (() -> Void)?
      structure.withLock {
        if cell.kind == .outlet, cell.audience > 0 { tell = changeAudienceUnderLock(of: cell, by: -1) }
        while let cell = unvisited.popLast() {
          cell.userCount -= 1
          guard cell.userCount == 0 else { continue }
          gone.append(cell)
          cell.formula?.liveCell = nil
          for (slot, input) in cell.inputCells.enumerated() {
            // An input that was never pulled may still be in another graph.
            if detachUnderLock(cell, slot: slot) { unvisited.append(input) } else { elsewhere.append(input) }
          }
          (cell.inputs, cell.hasLeft) = ([], true)
        }
      }
      for cell in gone { cell.didLeaveGraph() }
      tell?()
      for cell in elsewhere { release(cell) }
    }
  }

  /// For a cell that has ended, and will never be computed again.
  static func releaseInputs(of cell: Cell, then done: @escaping () -> Void) {
    run(.chore, at: cell) { _ in
      let (inputs, tells): ([Cell], [() -> Void]) = structure.withLock {
        let inputs = cell.inputCells
        for slot in inputs.indices { _ = detachUnderLock(cell, slot: slot) }
        cell.inputs = []
        return (inputs, cell.audience == 0 ? [] : inputs.map { changeAudienceUnderLock(of: $0, by: -1) })
      }
      for tell in tells { tell() }
      for input in inputs { release(input) }
      done()
    }
  }

  /// Returns whether it was attached.
  private static func detachUnderLock(_ cell: Cell, slot: Int) -> Bool {
    guard let place = cell.inputs[slot].place.take() else { return false }
    cell.inputs[slot].cell.with { input in
      let last = input.outputs.removeLast()
      if place < input.outputs.count {
        input.outputs[place] = last
        last.cell.with { $0.inputs[last.slot].place = place }
      }
      if input.outputs.count < input.outputs.capacity / 8 { input.outputs = input.outputs.map(\.self) }
    }
    return true
  }

  @inline(__always)
  func didPull(_ cell: Borrowed<Cell>) { plan.note(cell) }

  func attach(_ cell: Cell, slot: Int) -> Bool {
    plan.void()
    let input = cell.inputs[slot].cell.with { $0 }
    return Self.structure.withLock {
      guard input.graph === self || absorbIfIdle(input, into: cell) else {
        blockedEdge = (cell, input)
        return false
      }
      (cell.inputs[slot].place, cell.isDirty) = (input.outputs.count, true)
      input.outputs.append((Borrowed(cell), slot))
      return true
    }
  }

  func rewire(_ follower: Cell) {
    plan.void()
    let old = follower.inputs.count > 1 ? follower.inputCells[1] : nil
    guard let wanted = follower.wantedInput, wanted !== old?.formula else { return }
    let tells: [() -> Void] = Self.structure.withLock {
      if old != nil { _ = Self.detachUnderLock(follower, slot: 1) }
      let new = Self.acquireUnderLock(wanted, joining: follower.component)
      follower.inputs.replaceSubrange(1..., with: [Cell.Input(new)])
      guard follower.audience > 0 else { return [] }
      return zip([new, old], [1, -1]).compactMap { cell, change in
        cell.map { Self.changeAudienceUnderLock(of: $0, by: change) }
      }
    }
    for tell in tells { tell() }
    // That takes a later round, so what both inputs stand on is not let go in between.
    old.map(Self.release)
  }

  // MARK: Merging

  private func absorbIfIdle(_ foreign: Cell, into own: Cell) -> Bool {
    let other = foreign.graph
    other.lock.withLock { other.isMerged = other.runner == nil }
    if other.isMerged { own.component!.unite(with: foreign.component!, as: self) }
    return other.isMerged
  }

  /// After a pull has failed, which is then to be the end of this round. Its runner cannot wait for the other graph's, so
  /// it hands that one all its work. `rest` goes on, in the place that `number` gives it among the rounds that wait.
  func merge(number: Int, then rest: @escaping (Graph) -> Void) {
    let (own, foreign) = blockedEdge.take()!
    let round = Round(number: number, generation: Writer.current.with(\.generation)) {
      rest(Self.structure.withLock { own.graph })
    }
    Self.structure.withLock {
      let other = foreign.graph
      lock.lock()
      if other !== self { other.lock.lock() }
      // The other's runner may have left, or have handed its work to this graph, in the meantime.
      let (kept, given) = other.runner == nil ? (self, other) : (other, self)
      kept.takeBacklog(of: given, adding: round)
      given.isMerged = given !== kept
      if other !== self { other.lock.unlock() }
      lock.unlock()
      own.component!.unite(with: foreign.component!, as: kept)
    }
  }
}

/// Says which graph a cell is in, as a forest that stays shallow. `Graph.structure` guards it.
final class Component {
  private var parent: Component?
  private var rank: Int = 0
  /// Present at the top.
  private var ownGraph: Graph? = Graph()

  private var top: Component { parent?.top ?? self }

  fileprivate var graph: Graph { top.ownGraph! }

  fileprivate func unite(with other: Component, as graph: Graph) {
    let (high, low) = top.rank >= other.top.rank ? (top, other.top) : (other.top, top)
    guard high !== low else { return }
    (low.parent, low.ownGraph, high.ownGraph, high.rank) = (high, nil, graph, max(high.rank, low.rank + 1))
  }
}

extension Cell {
  /// Under `Graph.structure`.
  var graph: Graph { component!.graph }
}
