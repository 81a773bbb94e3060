/// A formula's result, and its place among others: in a ``Graph``, or in one ``Reading``.
///
/// A change *marks* all that lies after it as stale. A result is then *pulled*: its inputs are brought up to date first,
/// in order, and it is computed if one of them has changed. Both are loops, with the path kept in the cells.
///
/// Only the graph's runner touches a cell. It changes the edges under `Graph.structure`, so that others can look at them.
/// Cells refer to each other without counting, since each count would cost about as much as a quick transform. A live cell
/// is kept by its formula for as long as it has users.
@usableFromInline
class Cell: @unchecked Sendable {
  struct Input {
    let cell: Borrowed<Cell>
    /// Where the edge is among that cell's outputs. Absent until it is first pulled.
    var place: Int?

    init(_ cell: Cell) { self.cell = Borrowed(cell) }
  }

  /// Is given the cell, stores its new result, and returns whether that counts as a change.
  @usableFromInline
  typealias Computation = (Borrowed<Cell>) -> Bool

  private let compute: Computation
  @exclusivity(unchecked) final var formula: Formula?
  /// Present in a source's live cell.
  @exclusivity(unchecked) final var feed: Feed?
  @exclusivity(unchecked) final var inputs: [Input] = []
  @exclusivity(unchecked) final var outputs: [(cell: Borrowed<Cell>, slot: Int)] = []
  /// Something before it may have changed. Then all that lies after it is stale too.
  @exclusivity(unchecked) final var isStale: Bool = true
  /// One of its inputs has changed.
  @exclusivity(unchecked) final var isDirty: Bool = true
  /// All its sources have finished or been released.
  @exclusivity(unchecked) final var isEnded: Bool = false
  @exclusivity(unchecked) final var kind: Kind = .plain
  /// It has lost its last user.
  @exclusivity(unchecked) final var hasLeft: Bool = false
  // `Graph.structure` guards these three.
  @exclusivity(unchecked) final var userCount: Int = 0
  /// How many of its users lead to a subscriber, and not only to trackers.
  @exclusivity(unchecked) final var audience: Int = 0
  @exclusivity(unchecked) final var component: Component?
  /// The next cell to mark, or the one that is pulling this.
  @exclusivity(unchecked) private var link: Borrowed<Cell>?
  /// While it is being pulled, which input is next.
  @exclusivity(unchecked) private var slot: Int?
  @exclusivity(unchecked) private var endedCount: Int = 0

  enum Kind {
    case plain, outlet, follower, key
  }

  @usableFromInline
  init(compute: @escaping Computation = { _ in true }) { self.compute = compute }

  /// For a follower, whose second input is whatever its first names.
  var wantedInput: Formula? { nil }

  /// Its first input has ended.
  func firstInputDidEnd() {}

  /// For a key's cell: it may have gained its audience, or lost it.
  func audienceDidChange() {}

  /// No lock is held.
  func didLeaveGraph() {
    if let feed = feed.take() { formula?.store?.stop(feed) }
  }

  final var inputCells: [Cell] { inputs.map { $0.cell.with { $0 } } }

  /// For a cell that has been given a new result from outside. Collects the outlets after it, nearest first.
  @inline(__always)
  final func markOutputs(due: inout [Borrowed<Outlet>]) {
    var (next, last): (Borrowed<Cell>?, Borrowed<Cell>) = (Borrowed(self), Borrowed(self))
    link = nil
    while let current = next {
      current.with { cell in
        for index in cell.outputs.indices {
          cell.outputs[index].cell.with { output in
            guard !exchange(&output.isStale, with: true) else { return }
            guard output.kind != .outlet else { return due.append(Borrowed(unsafeDowncast(output, to: Outlet.self))) }
            output.link = nil
            last.with { $0.link = Borrowed(output) }
            last = Borrowed(output)
          }
        }
        next = cell.link
      }
    }
  }

  @inline(__always)
  final func tellOutputs() {
    var index = 0  // A range would allocate in a debug build.
    while index < outputs.count {
      outputs[index].cell.with { $0.isDirty = true }
      index &+= 1
    }
  }

  /// Brings it up to date. Returns false if the scope could not attach an input; it may then be tried again.
  @inline(__always)
  final func pull(in scope: some Scope) -> Bool {
    guard isStale else { return true }
    (link, slot) = (nil, 0)
    var next: Borrowed<Cell>? = Borrowed(self)
    while let current = next {
      guard current.with({ $0.step(in: scope, next: &next) }) else {
        for cell in sequence(first: current, next: { $0.with(\.link) }) { cell.with { $0.slot = nil } }
        return false
      }
    }
    return true
  }

  /// Goes down to the first stale input, or else computes and goes back up.
  @inline(__always)
  private func step(in scope: some Scope, next: inout Borrowed<Cell>?) -> Bool {
    var slot = slot.unsafelyUnwrapped
    while true {
      // Only now, so that nothing is computed for an input that is no longer wanted.
      if _slowPath(kind == .follower), slot == 1 { scope.rewire(self) }
      guard slot < inputs.count else { break }
      let input = inputs[slot]
      if _slowPath(input.place == nil), !scope.attach(self, slot: slot) { return false }
      slot &+= 1
      guard input.cell.with({ $0.isStale }) else { continue }
      input.cell.with {
        if _slowPath($0.slot != nil) {
          fatalError("Observable: cycle: a flatMap made a derived value depend on itself")
        }
        ($0.link, $0.slot) = (Borrowed(self), 0)
      }
      (self.slot, next) = (slot, input.cell)
      return true
    }
    refresh()
    scope.didPull(Borrowed(self))
    (self.slot, next) = (nil, link)
    if _slowPath(endedCount == inputs.count || inputs[endedCount].cell.with { $0.isEnded }) { noteEndedInputs() }
    return true
  }

  /// For a cell whose inputs are up to date.
  @inline(__always)
  final func refresh() {
    if kind != .outlet, exchange(&isDirty, with: false), compute(Borrowed(self)) { tellOutputs() }
    isStale = false
  }

  /// For a cell that is not stale. It takes amortised constant time.
  final func noteEndedInputs() {
    while endedCount < inputs.count, inputs[endedCount].cell.with(\.isEnded) {
      if endedCount == 0 { firstInputDidEnd() }
      endedCount += 1
    }
    isEnded = endedCount == inputs.count
  }
}

/// Where cells are pulled.
protocol Scope {
  /// Makes the cell an output of that input. Returns false if the input belongs to a graph that is busy.
  func attach(_ cell: Cell, slot: Int) -> Bool

  /// Gives a follower the second input that it wants.
  func rewire(_ follower: Cell)

  func didPull(_ cell: Borrowed<Cell>)
}

/// A cell with a result of this type.
@usableFromInline
class ValueCell<Value>: Cell, @unchecked Sendable {
  @usableFromInline @exclusivity(unchecked)
  final var value: Value?

  @inlinable
  override init(compute: @escaping Computation = { _ in true }) { super.init(compute: compute) }

  /// For a computation whose every result is a change.
  @inlinable @inline(__always)
  static func store(_ new: Value, in cell: Borrowed<Cell>) -> Bool {
    cell.with(borrow).with { $0.store(new) }
    return true
  }

  /// The old result goes afterwards, since its deinit may read this one.
  @inlinable @inline(__always)
  final func store(_ new: Value) { _ = exchange(&value, with: new) }

  @inlinable @inline(__always)
  static func borrow(_ cell: Cell) -> Borrowed<ValueCell> { Borrowed(unsafeDowncast(cell, to: ValueCell.self)) }
}

extension Borrowed where Object: Cell {
  /// For a cell that is up to date.
  @inlinable @inline(__always)
  func result<Value>() -> Value where Object == ValueCell<Value> { with { $0.value.unsafelyUnwrapped } }

  /// For a source's cell.
  @inlinable @inline(__always)
  func change<Value>(to new: Value, in graph: Graph) where Object == ValueCell<Value> {
    with {
      graph.mark(after: $0)
      $0.store(new)
    }
  }
}
