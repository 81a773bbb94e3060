/// One read of a derived value that has no current result. It computes with copies of the nodes, from states that the stores
/// all had at one moment. So it waits for nobody, and runs each transform once.
///
/// Only a `flatMap` or a computed value can find a further store on the way. If that was written after the moment, and so was
/// one of the others, the read begins again with all of them. No transform has run on a mixture by then.
final class Snapshot: Scope {
  private typealias Frozen = (store: Store, version: Int, state: AnyObject)
  /// A live node whose result is used as it is.
  private typealias Kept = (node: Node, version: (Int, Int), stamp: Int)

  private var copies: [ObjectIdentifier: Node] = [:]
  private var stores: [ObjectIdentifier: Frozen] = [:]
  private var kept: [Kept] = []
  /// A write with a lower stamp came before the moment.
  private var moment: Int = Stamp.now
  private var attempt: Int = 1
  /// The nodes that were copied, so that no other gets their addresses, and what earlier attempts may still be using.
  private var held: [Any] = []

  /// The result stays valid as long as the snapshot. The caller keeps the node's stores alive.
  func upToDate(_ node: Node) -> Node {
    let nested = NestedCall()  // So that a transform which reads its own result stops with a message.
    defer { nested.end() }
    while true {
      let copy = resolve(node)
      if copy.pull(in: self) == .isCurrent { return copy }
    }
  }

  // MARK: Scope

  var stopsAtCycles: Bool { true }

  func resolve(_ node: Node) -> Node {
    while true {
      if let copy = copies[ObjectIdentifier(node)] { return copy }
      let (isFirst, keptCount) = (stores.isEmpty && kept.isEmpty, kept.count)
      let leaves = copyWithInputs(node)
      var isOld = kept[keptCount...].allSatisfy { $0.stamp < moment }
      for (store, _) in leaves where stores[ObjectIdentifier(store)] == nil {
        store.lockForReading()
        (stores[ObjectIdentifier(store)], isOld) = (
          (store, store.version, store.freeze()), isOld && store.stamp < moment
        )
        store.lock.unlock()
      }
      guard isOld || stores.count + kept.count == 1 || holdsNow(movingTheMoment: !isFirst) else {
        beginAgain()
        continue
      }
      for (store, leaf) in leaves {
        store.lock.withLock { leaf.load(from: store, frozen: stores[ObjectIdentifier(store)]!.state) }
      }
    }
  }

  func add(input: Node, to node: Node) { node.inputs.append(Borrowed(input)) }

  func keepInputs(at slots: [Int], of node: Node) { node.inputs = ContiguousArray(slots.map { node.inputs[$0] }) }

  func hasReachedBarrier(of node: Node) -> Bool { node.barrier == attempt }

  func postpone(_ node: Node) {}

  // MARK: Copying

  /// Copies it and what it declares, inputs first, down to those that have a current result. Returns the new leaves.
  private func copyWithInputs(_ first: Node) -> [(store: Store, copy: Node)] {
    var (path, leaves): ([(node: Node, next: Int)], [(Store, Node)]) = ([(first, 0)], [])
    while let (node, next) = path.popLast() {
      if next == 0, copies[ObjectIdentifier(node)] != nil || copyKeptResult(of: node) { continue }
      if let store = node.store {
        leaves.append((store, makeCopy(of: node)))
      } else if next < node.declared.count {
        path += [(node, next + 1), (node.declared[next], 0)]
      } else {
        let copy = makeCopy(of: node)
        copy.inputs = ContiguousArray(node.declared.map { Borrowed(copies[ObjectIdentifier($0)]!) })
        copy.barrier = attempt
      }
    }
    return leaves
  }

  private func makeCopy(of node: Node) -> Node {
    let copy = node.makeCopy()
    copies[ObjectIdentifier(node)] = copy
    held.append(node)
    return copy
  }

  private func copyKeptResult(of node: Node) -> Bool {
    // A hub's result points to its input.
    guard attempt == 1, !node.isLeaf, !node.isHub else { return false }
    var isKept = false
    node.readKeptResult { graph in
      let copy = makeCopy(of: node)
      copy.copyResult(of: node)
      kept.append((node, node.version, graph.latest))
      (copy.isStale, isKept) = (false, true)
    }
    return isKept
  }

  // MARK: One moment

  /// Whether nothing that it has read has changed since.
  private func holdsNow(movingTheMoment: Bool) -> Bool {
    withAllLocked {
      guard stores.values.allSatisfy({ $0.store.version == $0.version }) else { return false }
      for (node, version, _) in kept {
        guard let graph = node.lockGraph() else { return false }
        defer { graph.lock.unlock() }
        guard graph.hasNoChangeToCome, !node.isStale, node.version == version else { return false }
      }
      // The stores that it finds later then need no such check, unless they are written meanwhile.
      if movingTheMoment { moment = Stamp.next() }
      return true
    }
  }

  private func beginAgain() {
    held.append((exchange(&copies, with: [:]), stores))
    (kept, attempt) = ([], attempt + 1)
    withAllLocked {
      stores = stores.mapValues { ($0.store, $0.store.version, $0.store.freeze()) }
      moment = Stamp.next()
    }
  }

  /// Nobody else holds two stores' locks, and every snapshot takes them in the order of their addresses.
  private func withAllLocked<Result>(_ body: () -> Result) -> Result {
    let sorted = stores.sorted { $0.key < $1.key }.map(\.value.store)
    for store in sorted { store.lockForReading() }
    defer { for store in sorted { store.lock.unlock() } }
    return body()
  }
}

extension ValueNode {
  /// The result of a node that is not kept up to date just now.
  @usableFromInline
  final var freshResult: Value {
    let snapshot = Snapshot()
    defer { extendLifetime(snapshot) }
    return Self.result(of: Borrowed(snapshot.upToDate(self)))
  }
}
