import Synchronization

/// One read of a derived value that finds no result to share. It makes cells of its own, so it waits for nobody, runs each
/// transform once, and sees each source at one moment.
final class Reading: Scope {
  private var cells: [ObjectIdentifier: Cell] = [:]

  /// The formula's value now. The caller keeps its sources alive.
  @inline(never)
  static func value<Value>(of formula: Formula, as _: Value.Type) -> Value {
    if let kept: Value = keptValue(of: formula) { return kept }
    // So that a transform which reads its own result stops with a message.
    let (reading, nested) = (Reading(), NestedCall())
    let cell = reading.cell(for: formula)
    _ = cell.pull(in: reading)
    nested.end()
    return withExtendedLifetime(reading) { ValueCell<Value>.borrow(cell).with { $0.value! } }
  }

  /// The live cell's result, if it includes every change of its sources, and no other thread is working on it.
  private static func keptValue<Value>(of formula: Formula) -> Value? {
    guard formula.isLive.load(ordering: .relaxed), let cell = Graph.structure.withLock({ formula.liveCell }) else {
      return nil
    }
    let graph = Graph.locked(for: cell)
    defer {
      graph.lock.unlock()
      extendLifetime(cell)
    }
    guard graph.runner == nil || graph.runner == Writer.current, !cell.isStale, !cell.hasLeft,
      reachable(from: cell, by: \.inputCells).allSatisfy({ $0.feed?.isCurrent ?? true })
    else { return nil }
    return ValueCell<Value>.borrow(cell).with { $0.value }
  }

  private func cell(for formula: Formula) -> Cell {
    formula.cell(isLive: false) {
      cells[ObjectIdentifier($0)]
    } didMake: {
      cells[ObjectIdentifier($0)] = $1
    }
  }

  func attach(_ cell: Cell, slot: Int) -> Bool { true }

  func didPull(_ cell: Borrowed<Cell>) {}

  func rewire(_ follower: Cell) { follower.inputs.append(Cell.Input(cell(for: follower.wantedInput!))) }
}
