import Synchronization

/// Some subscribers of one derived value: the cell at the end of a graph, and what keeps the others in it.
///
/// Subscribers of different values are called in the order in which they were added. So a value's subscribers share an
/// outlet only if nobody else subscribed between them. They get no message, and read the value's cell.
@usableFromInline
final class Outlet: Cell, @unchecked Sendable {
  // `Graph.structure` guards these two.
  private nonisolated(unsafe) static var lastSerial: Int = 0
  private nonisolated(unsafe) static weak var newest: Outlet?

  /// Its place in the order of calls. A tracker's is 0.
  let serial: Int
  let table: ObserverTable<Void>
  private let value: Formula
  private let listenerCount: Atomic<Int> = Atomic(1)
  /// How many listeners have yet to join, until it is closed. `Graph.structure` guards it.
  private var joiningCount: Int? = 1

  private init(underLockFor formula: Formula, serial: Int) {
    (self.serial, value) = (serial, formula)
    table = ObserverTable(backend: formula.backend)
    super.init()
    let cell = Graph.acquireUnderLock(formula, joining: nil)
    (kind, inputs, component, userCount) = (.outlet, [Input(cell)], cell.component, 1)
  }

  /// A serial after those of all outlets so far, and before those of all later ones.
  static func nextSerial() -> Int { Graph.structure.withLock(nextSerialUnderLock) }

  private static func nextSerialUnderLock() -> Int {
    (lastSerial, newest) = (lastSerial + 1, nil)
    return lastSerial
  }

  var isWanted: Bool { listenerCount.load(ordering: .relaxed) > 0 }

  // MARK: Subscribing

  /// Gives the subscription the formula's value in its turn, and then each change. A tracker gets only the changes.
  ///
  /// - Parameters:
  ///   - sources: Keeps them alive.
  ///   - makeSink: Is given the cell to read, once the listener has joined.
  @usableFromInline
  static func connect(
    _ formula: Formula, sources: AnyObject?, isTracker: Bool = false, for subscription: Subscription,
    makeSink: (Listener, Cell) -> Sink<Void>
  ) {
    var (newest, tell): (Outlet?, (() -> Void)?)
    let (outlet, cell): (Outlet, Cell) = Graph.structure.withLock {
      newest = Self.newest
      if let newest, !isTracker, newest.value === formula, newest.admitUnderLock() {
        return (newest, formula.liveCell!)
      }
      let outlet = Outlet(underLockFor: formula, serial: isTracker ? 0 : nextSerialUnderLock())
      if !isTracker { (Self.newest, tell) = (outlet, Graph.changeAudienceUnderLock(of: outlet, by: 1)) }
      return (outlet, formula.liveCell!)
    }
    extendLifetime(newest)
    let listener = Listener(
      keeping: Finally {
        if outlet.listenerCount.subtract(1, ordering: .relaxed).newValue == 0 { Graph.release(outlet) }
      })
    tell?()
    subscription.add(sourceStage: { [weak outlet] in outlet?.latchForSources })
    subscription.add(sourceStage: { [weak outlet] in outlet.flatMap { Graph.locked(for: $0).latchAndUnlock() } })
    if !isTracker { for store in formula.stores { store.list(subscription) } }
    let registration = subscription.register(makeSink(listener, cell), in: outlet.table)
    let first = isTracker ? nil : registration
    let join: @Sendable () -> Void = { [sources = Unchecked(sources)] in
      let number = Job.nextNumber()
      Graph.run(isTracker ? .chore : .write, at: outlet) { outlet.join(listener, first, in: $0, number, sources.value) }
    }
    // The first value must include every write that can be read already, though it has yet to reach the graph.
    if isTracker { join() } else { outlet.holdDuringSourcesJobs(Finally(join)) }
  }

  private func admitUnderLock() -> Bool {
    guard joiningCount != nil else { return false }
    var (count, isAdmitted) = (1, false)
    while count > 0, !isAdmitted {
      (isAdmitted, count) = listenerCount.compareExchange(expected: count, desired: count + 1, ordering: .relaxed)
    }
    if isAdmitted { joiningCount! += 1 }
    return isAdmitted
  }

  private func join(
    _ listener: Listener, _ registration: (any Registration)?, in graph: Graph, _ number: Int, _ sources: Any?
  ) {
    graph.plan.void()
    guard pull(in: graph) else {
      return graph.merge(number: number) { self.join(listener, registration, in: $0, number, sources) }
    }
    (isDirty, listener.hasJoined) = (false, true)
    Graph.structure.withLock { joiningCount! -= 1 }
    registration?.send(())
    closeIfEnded()
    extendLifetime(sources)
  }

  // MARK: Jobs

  /// After a pull.
  @inline(__always)
  func publish() {
    if exchange(&isDirty, with: false) { table.send(()) }
    if _slowPath(isEnded) { closeIfEnded() }
  }

  func closeIfEnded() {
    guard isEnded else { return }
    let closes = Graph.structure.withLock {
      if joiningCount == 0 { joiningCount = nil }
      return joiningCount == nil
    }
    if closes { table.close() }
  }

  // MARK: For the sources

  /// Those of subscribers that follow the feed's source.
  static func all(after feed: Feed?) -> [Outlet] {
    guard let feed else { return [] }
    let cells = Graph.structure.withLock { reachable(from: feed.cell) { $0.outputs.map { $0.cell.with { $0 } } } }
    return cells.compactMap { $0 as? Outlet }.filter { $0.serial > 0 }.sorted { $0.serial < $1.serial }
  }

  private func holdDuringSourcesJobs(_ object: AnyObject) {
    let formulas = Graph.structure.withLock { reachable(from: self as Cell, by: \.inputCells).compactMap(\.formula) }
    for latch in formulas.compactMap({ $0.store?.latch }) { latch.keepUntilOpen(object) }
  }

  private var latchForSources: Latch? { Latch.held(by: holdDuringSourcesJobs) }
}
