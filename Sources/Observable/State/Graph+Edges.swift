/// How cells come into a graph and leave it.
extension Graph: Scope {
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
    // That takes a later job, so what both inputs stand on is not let go in between.
    old.map(Self.release)
  }
}
