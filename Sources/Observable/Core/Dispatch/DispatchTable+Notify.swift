/// A notification's place in a list.
///
/// It takes the lock once for each node, to step from one to the next. That is what lets a removal take effect at
/// once, and it needs no copy of the list: the node that a walk stands on stays linked.
@usableFromInline
struct DispatchWalk {
  fileprivate let context: ThreadContext = .current
  /// Nodes with a later serial were added after the walk began.
  fileprivate var limit: Int = 0

  @usableFromInline
  var node: DispatchNode?
  @usableFromInline
  var handler: Handler?
  /// Whether the node is to be called here and now, every time.
  @usableFromInline
  var isDirect: Bool = false

  /// A node that is not entered for a direct call is asked for a lease instead.
  @inline(__always)
  fileprivate mutating func stand(on node: consuming DispatchNode?, mayEnter: Bool = true) {
    guard let node else { return }
    isDirect = mayEnter && node.courier == nil && !node.isOnce
    if isDirect {
      node.callCount += 1
      handler = node.handler
    }
    self.node = consume node
  }
}

extension DispatchTable {
  @inlinable @inline(never)
  func send<Key, Message>(_ message: Message, at key: TableKey<Key>) {
    var walk = beginWalk(at: key)
    while let node = walk.node.take() {
      if walk.isDirect { node.call(&walk.handler, with: message) } else { node.send(message) }
      step(&walk, from: node)
    }
  }

  @inlinable @inline(__always)
  func forEachOwner<Key, Target>(at key: TableKey<Key>, now: (Target) -> Void, later: () -> (Target) -> Void) {
    var walk = beginWalk(at: key)
    while let node = walk.node.take() {
      if walk.isDirect { node.visitOwner(now) } else { node.visitOwnerUnderLease(later()) }
      step(&walk, from: node)
    }
  }

  @inlinable @inline(__always)
  func beginWalk<Key>(at key: TableKey<Key>) -> DispatchWalk {
    switch key {
    case .unkeyed:
      return beginWalk(hash: nil) { _ in true }
    case .exact(let key):
      return beginWalk(hash: Self.hash(of: key)) { $0.holds(key) }
    case .erased(let key):
      let erased = AnyHashable(erasing: key)
      return beginWalk(hash: Self.hash(of: erased)) { $0.holds(erased) }
    }
  }

  /// A walk that stands on a node must be stepped until it stands on none.
  @usableFromInline
  func beginWalk(hash: UInt64?, where matches: (AnyKeyBox) -> Bool) -> DispatchWalk {
    var walk = DispatchWalk()
    edit { state in
      guard !state.isClosed else { return }
      let list = if let hash { state.list(hash: hash, where: matches) } else { state.unkeyed }
      walk.limit = state.lastSerial
      walk.stand(on: state.stand(from: list?.first, upTo: walk.limit))
    }
    if walk.node != nil { walk.context.beginNotification() }
    return walk
  }

  /// The caller has taken the node out of the walk.
  @usableFromInline
  func step(_ walk: inout DispatchWalk, from node: DispatchNode) {
    edit { state in
      let next = state.stand(from: node.next, upTo: walk.limit)
      state.leave(node, afterCall: walk.isDirect)
      // A deinit that is about to run may cancel the next node, or block.
      walk.stand(on: consume next, mayEnter: state.discarded.isEmpty)
    }
    if walk.node == nil { walk.context.endNotification() }
  }
}
