/// How nodes come into a graph and leave it. All of this is under the graph's lock.
extension Graph {
  /// Makes a node live, with one user. Each of its declared inputs is here, and has counted it as a user. Returns `false`
  /// if another thread has been quicker.
  func adopt(_ node: Node) -> Bool {
    let isOurs = node.homeLock.withLock {
      guard node.home == nil else { return false }
      node.home = self
      return true
    }
    guard isOurs else { return false }
    (node.membership.userCount, node.membership.itself, node.adoptionCount) = (1, node, node.adoptionCount + 1)
    (node.isStale, node.changedAt, node.newestInput, node.computedAt, node.barrier) = (true, 0, 0, -1, 0)
    for input in node.declared { addEdge(from: input, to: node) }
    return true
  }

  /// The input has counted the node as a user.
  func addEdge(from input: Node, to node: Node) {
    node.membership.places.append(input.outputs.count)
    input.outputs.append((Borrowed(node), node.inputs.count))
    input.soleOutput = input.outputs.count == 1 ? Borrowed(node) : nil
    node.inputs.append(Borrowed(input))
    if node.membership.subscriberCount > 0 { changeSubscriberCount(of: input, by: 1) }
    if input.membership.openCount > 0 { changeOpenCount(of: node, by: 1) }
  }

  /// Leaves these of a node's inputs, in this order. The others stay until the step ends, since another node may take them up.
  func keepInputs(at slots: [Int], of node: Node) {
    let (old, kept) = (node.inputNodes, Set(slots))
    for (slot, input) in old.enumerated() where !kept.contains(slot) {
      removeOutput(slot: slot, of: node)
      if input.membership.openCount > 0 { changeOpenCount(of: node, by: -1) }
      (input.membership.userCount, input.membership.pinCount) = (
        input.membership.userCount - 1, input.membership.pinCount + 1
      )
      dropped.append((input, node, node.membership.subscriberCount > 0))
    }
    node.inputs = ContiguousArray(slots.map { Borrowed(old[$0]) })
    node.membership.places = slots.map { [places = node.membership.places] in places[$0] }
    for (slot, place) in node.membership.places.enumerated() { old[slots[slot]].outputs[place].slot = slot }
  }

  private func removeOutput(slot: Int, of node: Node) {
    let (input, place) = (node.inputs[slot].with { $0 }, node.membership.places[slot])
    let last = input.outputs.removeLast()
    if place < input.outputs.count {
      input.outputs[place] = last
      last.node.with { $0.membership.places[last.slot] = place }
    }
    input.soleOutput = input.outputs.count == 1 ? input.outputs[0].node : nil
    if input.outputs.count < input.outputs.capacity / 8 {
      input.outputs = ContiguousArray(input.outputs.lazy.map(\.self))
    }
  }

  /// Takes one user from the node.
  @inline(__always)
  func release(_ node: Node) {
    node.membership.userCount -= 1
    removeIfUnused(node)
  }

  @inline(__always)
  func removeIfUnused(_ node: Node) {
    if _slowPath(node.membership.userCount == 0 && node.membership.pinCount == 0) { remove(node) }
  }

  /// It is then no user of its inputs, which may go in turn. It gives up its home last: another thread may then adopt it.
  private func remove(_ first: Node) {
    var (unused, inputs, garbage): ([Node], [Node], [Any?]) = ([first], [], [])
    while let node = unused.popLast() {
      for (slot, input) in node.inputNodes.enumerated() {
        removeOutput(slot: slot, of: node)
        input.membership.userCount -= 1
        if input.membership.userCount + input.membership.pinCount == 0 {
          unused.append(input)
        } else {
          inputs.append(input)
        }
      }
      garbage += [node.takeResult(), node]
      if let action = node.useDidChange(isWanted: false) { aftermath.append(action) }
      (node.inputs, node.membership) = ([], Membership())
      node.homeLock.withLock { node.home = nil }
    }
    looseEnds += inputs
    discard(garbage)
  }

  /// Adds 1 or -1, and so perhaps to the nodes before it.
  func changeSubscriberCount(of first: Node, by change: Int) {
    var unvisited = [first]
    while let node = unvisited.popLast() {
      node.membership.subscriberCount += change
      guard node.membership.subscriberCount == max(change, 0) else { continue }
      unvisited += node.inputNodes.reversed()
      if let action = node.useDidChange(isWanted: change > 0) { aftermath.append(action) }
    }
  }

  /// Adds 1 or -1, and so perhaps to the nodes after it. `didChange` gets each of those whose input has opened or ended.
  func changeOpenCount(of first: Node, by change: Int, didChange: (Node) -> Void = { _ in }) {
    var unvisited = [first]
    while let node = unvisited.popLast() {
      node.membership.openCount += change
      didChange(node)
      if node.membership.openCount == max(change, 0) { unvisited += node.outputNodes }
    }
  }
}
