/// The order in which a graph's last change pulled its cells, if all that decided it is still the same.
///
/// The next change of the same box can go down this list, and need not follow any edge. That takes about a quarter off
/// `derived-store-10` and `derived-maps-100` in the benchmark. A graph has one plan, so its memory stays linear.
struct Plan {
  /// The box's cell. It is absent if the plan is void.
  private var source: Borrowed<Cell>?
  /// Each outlet comes after the cells that were pulled for it.
  private var cells: ContiguousArray<Borrowed<Cell>> = []
  /// While it is being followed, how far.
  private var position: Int?

  /// For whatever changes an edge, or leaves a cell stale.
  mutating func void() { (source, position) = (nil, nil) }

  /// Marks what lies after the cell and returns true, or else begins a new plan.
  @inline(__always)
  mutating func begin(at cell: Borrowed<Cell>) -> Bool {
    guard source == cell else {
      (source, position) = (cell, nil)
      cells.removeAll(keepingCapacity: cells.count >= cells.capacity / 8)
      return false
    }
    position = 0
    var index = 0  // A range would allocate in a debug build.
    while index < cells.count {
      cells[index].with { $0.isStale = true }
      index &+= 1
    }
    return true
  }

  @inline(__always)
  mutating func note(_ cell: Borrowed<Cell>) {
    if source != nil { cells.append(cell) }
  }

  /// The next cell to bring up to date, if the plan is being followed.
  @inline(__always)
  mutating func next() -> Borrowed<Cell>? {
    guard let position else { return nil }
    self.position = position &+ 1
    return cells[position]
  }
}
