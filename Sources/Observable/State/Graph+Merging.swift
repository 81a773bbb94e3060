/// How two graphs become one.
extension Graph {
  func absorbIfIdle(_ foreign: Cell, into own: Cell) -> Bool {
    let other = foreign.graph
    other.lock.withLock { other.isMerged = other.runner == nil }
    if other.isMerged { own.component!.unite(with: foreign.component!, as: self) }
    return other.isMerged
  }

  /// After a pull has failed, which is then to be the end of this job. Its runner cannot wait for the other graph's, so
  /// it hands that one all its work. `rest` goes on, in the place that `number` gives it among the jobs that wait.
  func merge(number: Int, then rest: @escaping (Graph) -> Void) {
    let (own, foreign) = blockedEdge.take()!
    let job = Job(number: number, generation: Writer.current.with(\.generation)) {
      rest(Self.structure.withLock { own.graph })
    }
    Self.structure.withLock {
      let other = foreign.graph
      lock.lock()
      if other !== self { other.lock.lock() }
      // The other's runner may have left, or have handed its work to this graph, in the meantime.
      let (kept, given) = other.runner == nil ? (self, other) : (other, self)
      kept.takeBacklog(of: given, adding: job)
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
