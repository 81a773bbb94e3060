import Synchronization

/// How a derived value is computed, and from what. It holds no result, and keeps no source alive, so that a subscription
/// may keep it. To be computed, it gets a ``Cell``.
@usableFromInline
final class Formula: @unchecked Sendable {
  /// It changes only in `deinit`.
  private var storedInputs: [Formula]?
  /// Is given the cells of the inputs, and whether the new one joins a graph. It runs no code of the client's.
  let makeCell: ([Cell], _ isLive: Bool) -> Cell
  /// The box's or the dictionary's store, for a formula without inputs.
  private let source: Weak
  /// That of the first source behind it.
  let backend: Backend

  // `Graph.structure` guards these.
  /// The cell that all its subscribers share.
  @exclusivity(unchecked) var liveCell: Cell? {
    didSet { isLive.store(liveCell != nil, ordering: .relaxed) }
  }
  weak var tracker: Tracker?
  /// A hint, for readers.
  @usableFromInline
  let isLive: Atomic<Bool> = Atomic(false)

  @usableFromInline
  init(_ inputs: [Formula], makeCell: @escaping ([Cell], _ isLive: Bool) -> Cell) {
    (storedInputs, self.makeCell) = (inputs, makeCell)
    backend = inputs.first?.backend ?? .default
    source = Weak(nil)
  }

  /// Whoever makes its cell keeps the store alive.
  init(of store: Store) {
    (storedInputs, backend) = ([], store.backend)
    source = Weak(store)
    makeCell = { [store = Borrowed(store)] _, isLive in store.with { $0.makeCell(isLive: isLive) } }
  }

  deinit { Teardown.release(&storedInputs) }

  var inputs: [Formula] { storedInputs ?? [] }

  var store: Store? { source.object.map { unsafeDowncast($0, to: Store.self) } }

  /// The sources behind it that are alive, without those that a `flatMap` follows for the time being.
  var stores: [Store] { reachable(from: self, by: \.inputs).compactMap(\.store) }

  /// Finds or makes its cell, and those of all that it needs, inputs first.
  func cell(isLive: Bool, existing: (Formula) -> Cell?, didMake: (Formula, Cell) -> Void) -> Cell {
    var path: [(formula: Formula, inputs: [Cell])] = []
    var next = self
    while true {
      var cell = existing(next)
      if cell == nil { path.append((next, [])) }
      while let top = path.indices.last {
        if let cell { path[top].inputs.append(cell) }
        guard path[top].inputs.count == path[top].formula.inputs.count else { break }
        let (formula, inputs) = path.removeLast()
        cell = formula.makeCell(inputs, isLive)
        (cell!.formula, cell!.inputs) = (formula, inputs.map(Cell.Input.init))
        didMake(formula, cell!)
      }
      guard let top = path.last else { return cell! }
      next = top.formula.inputs[top.inputs.count]
    }
  }
}

/// Each object that can be reached, once, and the first too.
func reachable<Object: AnyObject>(from first: Object, by neighbours: (Object) -> [Object]) -> [Object] {
  var (found, seen, index) = ([first], Set([ObjectIdentifier(first)]), 0)
  while index < found.count {
    for next in neighbours(found[index]) where seen.insert(ObjectIdentifier(next)).inserted { found.append(next) }
    index += 1
  }
  return found
}
