import Dispatch

/// The state machine of a ``DispatchTable``, which its lock guards.
///
/// Nothing here may run a `deinit` of the client's. Whatever could be a last reference goes into `discarded`,
/// which the table empties after unlocking.
struct DispatchState {
  private struct Membership: Hashable {
    let list: ObjectIdentifier
    let owner: ObjectIdentifier
  }

  /// A sweep reads every owned node, so it is due after a quarter as many changes as it left nodes, plus these.
  private static var fewestChangesPerSweep: Int { 32 }

  let unkeyed: DispatchList = DispatchList()
  private var listsByHash: MultiMap<UInt64, DispatchList> = MultiMap()
  private var nodesByOwner: MultiMap<ObjectIdentifier, DispatchNode> = MultiMap()
  private var nodesByMembership: MultiMap<Membership, DispatchNode> = MultiMap()
  private var ownedCount: Int = 0
  private var changesUntilSweep: Int = fewestChangesPerSweep
  private(set) var lastSerial: Int = 0
  private(set) var memberCount: Int = 0
  private(set) var keyCount: Int = 0
  private(set) var isClosed: Bool = false
  var discarded: [Any] = []

  // MARK: Finding

  var lists: [DispatchList] { [unkeyed] + listsByHash.all }

  func list(hash: UInt64, where matches: (AnyKeyBox) -> Bool) -> DispatchList? {
    listsByHash.first(at: hash) { matches($0.key!) }
  }

  func list(for key: UntypedKey?) -> DispatchList? {
    guard let key else { return unkeyed }
    return list(hash: key.low) { $0.isEqual(to: key.box!) }
  }

  /// For unique entries. A dead node with this address belonged to another object, and goes now: the allocator may
  /// hand out one address again and again.
  mutating func liveNode(of owner: ObjectIdentifier, at key: UntypedKey?) -> DispatchNode? {
    guard let list = list(for: key), let node = nodes(of: owner, in: list).first else { return nil }
    if isLive(node) { return node }
    remove(node)
    return nil
  }

  func nodes(of owner: ObjectIdentifier) -> [DispatchNode] { nodesByOwner[owner] }

  func nodes(of owner: ObjectIdentifier, in list: DispatchList) -> [DispatchNode] {
    nodesByMembership[Membership(list: ObjectIdentifier(list), owner: owner)]
  }

  /// Looking at a weak reference makes a strong one, which another thread may turn into the last.
  mutating func isLive(_ node: DispatchNode) -> Bool {
    guard !node.isCancelled, node.isMember else { return false }
    guard let owner = node.owner else { return node.ownerIdentity == nil }
    discarded.append(owner)
    return true
  }

  // MARK: Adding and removing

  mutating func makeList(key: AnyKeyBox, hash: UInt64) -> DispatchList {
    let list = DispatchList(key: key, hash: hash)
    listsByHash.insert(list, at: hash)
    return list
  }

  mutating func append(_ node: DispatchNode, to list: DispatchList) {
    lastSerial += 1
    node.serial = lastSerial
    node.list = list
    list.append(node)
    countMember(1, in: list)
    guard let owner = node.ownerIdentity else { return }
    nodesByOwner.insert(node, at: owner)
    nodesByMembership.insert(node, at: Membership(list: ObjectIdentifier(list), owner: owner))
    ownedCount += 1
  }

  /// Stops all calls. The node keeps its position until it is removed.
  mutating func cancel(_ node: DispatchNode) {
    guard !node.isCancelled else { return }
    node.isCancelled = true
    if let handler = node.handler.take() { discarded.append(handler) }
    if let courier = node.courier.take() { discarded.append(courier) }
    guard let owner = node.ownerIdentity, let list = node.list else { return }
    nodesByOwner.remove(node, at: owner)
    nodesByMembership.remove(node, at: Membership(list: ObjectIdentifier(list), owner: owner))
    ownedCount -= 1
  }

  mutating func remove(_ node: DispatchNode) {
    cancel(node)
    endMembership(of: node)
  }

  private mutating func endMembership(of node: DispatchNode) {
    guard node.isMember, let list = node.list else { return }
    node.isMember = false
    countMember(-1, in: list)
    unlinkIfUnused(node)
  }

  private mutating func countMember(_ change: Int, in list: DispatchList) {
    let hadMembers = list.memberCount > 0
    list.memberCount += change
    memberCount += change
    if list !== unkeyed, hadMembers != (list.memberCount > 0) { keyCount += change }
  }

  private mutating func unlinkIfUnused(_ node: DispatchNode) {
    guard !node.isMember, node.walkCount == 0, let list = node.list.take() else { return }
    list.unlink(node)
    guard list.first == nil, list !== unkeyed else { return }
    listsByHash.remove(list, at: list.hash)
    discarded.append(list)
  }

  // MARK: Sweeping

  /// Counting changes, not growth, means that the dead also leave a table whose size stands still.
  mutating func countChange() {
    changesUntilSweep = min(changesUntilSweep, Self.fewestChangesPerSweep + ownedCount) - 1
    if changesUntilSweep <= 0 { sweep() }
  }

  mutating func sweep() {
    for node in nodesByOwner.all where !isLive(node) { remove(node) }
    changesUntilSweep = Self.fewestChangesPerSweep + ownedCount / 4
  }

  // MARK: Walks and leases

  /// Stands on the first node from `start` on that a walk which began at `limit` is to call.
  @inline(__always)
  func stand(from start: consuming DispatchNode?, upTo limit: Int) -> DispatchNode? {
    var candidate = start
    while let node = candidate.take(), node.serial <= limit {
      if node.isMember, !node.isCancelled {
        node.walkCount += 1
        return node
      }
      candidate = node.next
    }
    return nil
  }

  @inline(__always)
  mutating func leave(_ node: DispatchNode, afterCall: Bool) {
    if afterCall { node.callCount -= 1 }
    node.walkCount -= 1
    if node.isCancelled || !node.isMember || isClosed { tidy(after: node) }
  }

  @inline(never)
  private mutating func tidy(after node: DispatchNode) {
    guard let list = node.list else { return }
    wakeWaiters(of: node)
    unlinkIfUnused(node)
    advanceFrontier(of: list)
  }

  /// Promises the node one call, which survives the closing of the table.
  mutating func lease(_ node: DispatchNode) -> Bool {
    guard !node.isCancelled, !(node.isOnce && node.isEnded) else { return false }
    node.leaseCount += 1
    if node.isOnce {
      node.isEnded = true
      endMembership(of: node)
    }
    return true
  }

  mutating func finishLeasedCall(_ node: DispatchNode) {
    node.callCount -= 1
    node.leaseCount -= 1
    if node.isEnded, node.leaseCount == 0 { remove(node) }
    wakeWaiters(of: node)
  }

  private func wakeWaiters(of node: DispatchNode) {
    while node.callCount == 0, let waiter = node.waiters.popLast() { waiter.signal() }
  }

  // MARK: Closing

  mutating func close() {
    guard !isClosed else { return }
    isClosed = true
    for list in lists {
      list.frontier = list.first
      advanceFrontier(of: list)
    }
  }

  /// Every walk stands on a node, so none can reach those before the first that is stood on.
  private mutating func advanceFrontier(of list: DispatchList) {
    while let node = list.frontier, node.walkCount == 0 {
      list.frontier = node.next
      node.isEnded = true
      if node.leaseCount == 0 { remove(node) }
    }
  }
}
