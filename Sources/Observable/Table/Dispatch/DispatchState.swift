import Synchronization

/// The state machine of a ``DispatchTable``, which its lock guards.
///
/// Nothing here may run code of the client's but a key's `==`. Whatever could be a last reference goes into
/// `aftermath`, which the table sees to after unlocking.
struct DispatchState: ~Copyable {
  struct Aftermath {
    /// Those that were looked at. They are let go first, before any other code of the client's can run.
    var owners: [AnyObject] = []
    var garbage: [Any] = []
    var changedKeys: [AnyKeyBox?] = []
  }

  private struct Membership: Hashable {
    let list: ObjectIdentifier
    let owner: ObjectIdentifier
  }

  /// A sweep reads every owned node, so it is due after a quarter as many changes as it left nodes, plus these.
  private static var fewestChangesPerSweep: Int { 32 }

  let unkeyed: DispatchList = DispatchList()
  var cursors: DispatchCursors = DispatchCursors()
  var isClosed: Bool = false
  var watcher: (any KeyWatcher)?
  var aftermath: Aftermath = Aftermath()
  private(set) var counts: TableCounts = TableCounts()
  private(set) var lastSerial: Int = 0
  private var listsByHash: MultiMap<UInt64, DispatchList> = MultiMap()
  private var nodesByOwner: MultiMap<ObjectIdentifier, DispatchNode> = MultiMap()
  private var nodesByMembership: MultiMap<Membership, DispatchNode> = MultiMap()
  /// Roughly in the order of adding, so that a sweep runs through memory in order.
  private var owned: [DispatchNode] = []
  private var changesUntilSweep: Int = fewestChangesPerSweep

  // MARK: Finding

  /// The key's list that is not ending.
  func list(hash: UInt64, where matches: (AnyKeyBox) -> Bool) -> DispatchList? {
    listsByHash.first(at: hash) { $0.version != nil && matches($0.key!) }
  }

  /// A key has at most one list with a version; its others are ending.
  func lists(in scope: Selection.Scope) -> [DispatchList] {
    switch scope {
    case .key(let key?): listsByHash[key.low].filter { $0.key!.isEqual(to: key.box!) }
    case .key(nil): [unkeyed]
    case .everyKey: listsByHash.all
    case .everything: [unkeyed] + listsByHash.all
    }
  }

  /// An owner's nodes are found even while they are ending, so that a walk under way skips them once removed.
  func nodes(_ selection: Selection) -> [DispatchNode] {
    guard let owner = selection.owner else {
      return lists(in: selection.scope).flatMap(\.members)
    }
    return switch selection.scope {
    case .key:
      lists(in: selection.scope).flatMap { nodesByMembership[Membership(list: ObjectIdentifier($0), owner: owner)] }
    case .everyKey: nodesByOwner[owner].filter { $0.list !== unkeyed }
    case .everything: nodesByOwner[owner]
    }
  }

  @inline(__always)
  mutating func beginWalk(in list: DispatchList, callsHandlers: Bool) -> DispatchWalk? {
    guard let version = list.version else { return nil }
    let first = callsHandlers ? version.slots[0].serial : DispatchCursor.idle
    let cursor = cursors.claim(in: list, from: first, through: lastSerial)
    return DispatchWalk(slots: version.slots, count: version.count, cursor: cursor, version: version)
  }

  // MARK: Adding and removing

  mutating func append(_ node: DispatchNode, at key: UntypedKey?) {
    let list = key.map { key in self.list(hash: key.low, where: key.box!.isEqual) ?? makeList(key) } ?? unkeyed
    if list.isFull { discard(list.rebuild(room: 1)) }
    lastSerial += 2
    (node.serial, node.list) = (lastSerial, list)
    list.version?.append(node)
    list.memberCount += 1
    counts.registrations += 1
    if list.memberCount == 1 { countKey(of: list, 1) }
    guard let owner = node.ownerIdentity else { return }
    nodesByOwner.insert(node, at: owner)
    nodesByMembership.insert(node, at: Membership(list: ObjectIdentifier(list), owner: owner))
    node.placeAmongOwned = owned.count
    owned.append(node)
  }

  private mutating func makeList(_ key: UntypedKey) -> DispatchList {
    let list = DispatchList(key: key.box, hash: key.low)
    listsByHash.insert(list, at: key.low)
    return list
  }

  mutating func remove(_ node: DispatchNode) {
    guard let list = node.list.take() else { return }
    node.phase.store(.cancelled, ordering: .sequentiallyConsistent)
    settle(node)
    if let owner = node.ownerIdentity {
      nodesByOwner.remove(node, at: owner)
      nodesByMembership.remove(node, at: Membership(list: ObjectIdentifier(list), owner: owner))
      owned[owned.count - 1].placeAmongOwned = node.placeAmongOwned
      owned.swapAt(node.placeAmongOwned, owned.count - 1)
      owned.removeLast()
      if owned.count < owned.capacity / 8 { owned = owned.map(\.self) }
    }
    list.memberCount -= 1
    if list.version != nil {
      counts.registrations -= 1
      if list.isSparse { discard(list.rebuild(room: 0)) }
      if list.memberCount == 0 { countKey(of: list, -1) }
    }
    guard list.memberCount == 0, list !== unkeyed else { return }
    listsByHash.remove(list, at: list.hash)
    discard(list)
  }

  /// Hides a list from later walks.
  mutating func end(_ list: DispatchList) {
    guard let version = list.version.take() else { return }
    counts.registrations -= list.memberCount
    countKey(of: list, -1)
    for node in version.members {
      node.phase.store(.ending, ordering: .sequentiallyConsistent)
      settle(node)
    }
    discard(version)
  }

  /// Takes a node to its next phase, unless a walk is in the way. That walk then comes here itself.
  mutating func settle(_ node: DispatchNode) {
    cursors.trim()
    discard(cursors.takeSpentHolds())
    switch node.currentPhase {
    case .ending where !cursors.mayReach(node, in: node.list!):
      remove(node)
    case .cancelled where !cursors.rest(on: node):
      node.phase.store(.released, ordering: .sequentiallyConsistent)
      discard(node.handler.take())
    default:
      break
    }
  }

  private mutating func countKey(of list: DispatchList, _ change: Int) {
    if list !== unkeyed { counts.keys += change }
    if watcher != nil { aftermath.changedKeys.append(list.key) }
  }

  mutating func discard(_ garbage: (some Any)?) {
    if let garbage { aftermath.garbage.append(garbage) }
  }

  // MARK: Sweeping

  /// Looking at a weak reference makes a strong one, which another thread may turn into the last.
  @discardableResult
  mutating func removeIfDead(_ node: DispatchNode) -> Bool {
    let owner = node.owner
    if let owner { aftermath.owners.append(owner) }
    guard owner == nil, node.ownerIdentity != nil else { return false }
    remove(node)
    return true
  }

  /// Counting changes, not growth, means that the dead also leave a table whose size stands still.
  mutating func countChange() {
    changesUntilSweep = min(changesUntilSweep, Self.fewestChangesPerSweep + owned.count) - 1
    if changesUntilSweep <= 0 { sweep() }
  }

  mutating func sweep() {
    // Backwards, since a removal fills its place with the last node.
    for place in owned.indices.reversed() { removeIfDead(owned[place]) }
    changesUntilSweep = Self.fewestChangesPerSweep + owned.count / 4
  }
}
