import Synchronization

/// One notification's way through the slots that its list had when it began.
///
/// It took the lock once, to begin. Its cursor protects each handler as the C core's does: whoever finds it on a node
/// leaves that node for the walk to settle once it has moved on.
@usableFromInline
struct DispatchWalk {
  @usableFromInline
  let slots: UnsafePointer<DispatchSlot>
  @usableFromInline
  let count: Int
  /// Rests on the first slot.
  @usableFromInline
  let cursor: Unmanaged<DispatchCursor>
  /// Keeps the slots.
  @usableFromInline
  var version: DispatchVersion?

  @inlinable @inline(__always)
  func call<Message>(_ message: Message) {
    let nested = NestedCall()
    cursor._withUnsafeGuaranteedRef { cursor in
      var index = 0
      while index < count {
        let slot = slots + index
        index &+= 1
        let next = index < count ? slots[index].serial : .max
        slot.pointee.node._withUnsafeGuaranteedRef { node in
          if node.mayBeCalled {
            if slot.pointee.hasOwner {
              Self.callOwned(node, slot, cursor, message)
            } else {
              Handler.call(at: slot, message)
            }
          }
          cursor.move(to: next)
          if _slowPath(cursor.mustSettle(node)) { Self.settle(node, cursor, resumingAt: next) }
        }
      }
      cursor.position.store(DispatchCursor.idle, ordering: .releasing)
    }
    nested.end()
    extendLifetime(version)
  }

  /// Steps off the node before it lets go of the owner, whose deinit may block and must not hold the handler back.
  @inlinable @inline(__always)
  static func callOwned<Message>(
    _ node: DispatchNode, _ slot: UnsafePointer<DispatchSlot>, _ cursor: DispatchCursor, _ message: Message
  ) {
    let owner = node.owner
    if let owner { node.handsOwner ? Handler.call(at: slot, owner, message) : Handler.call(at: slot, message) }
    cursor.move(to: slot.pointee.serial + 1)
    if owner == nil { node.cancel() } else if cursor.mustSettle(node) { node.settle() }
    extendLifetime(owner)
  }

  /// Steps back between the nodes, so that nobody waits for the next while this one's handler is in its deinit.
  @usableFromInline @inline(never)
  static func settle(_ node: DispatchNode, _ cursor: DispatchCursor, resumingAt next: Int) {
    guard node.currentPhase != .released || cursor.isHeld.load(ordering: .sequentiallyConsistent) else { return }
    if next != .max { cursor.move(to: node.serial + 1) }
    node.settle()
    cursor.move(to: next)
  }
}

extension DispatchTable {
  /// Not inlined, so that a sender that uses the other backend stays small.
  @inlinable @inline(never)
  func send<Key, Message>(_ message: Message, at key: TableKey<Key>) { beginWalk(at: key)?.call(message) }

  @inlinable
  func send<Message>(_ message: Message, after first: () -> Void) {
    guard let walk = beginWalk(at: TableKey<Never>.unkeyed) else { return first() }
    let (cursor, node) = (walk.cursor.takeUnretainedValue(), walk.slots[0].node.takeUnretainedValue())
    cursor.move(to: node.serial - 1)
    if cursor.mustSettle(node) { node.settle() }
    first()
    cursor.move(to: node.serial)
    walk.call(message)
  }

  /// These nodes have no handler, so the cursor stays idle.
  @inlinable @inline(__always)
  func forEachOwner<Key, Target>(
    at key: TableKey<Key>, _ body: (Target) -> Void, divert: (AnyObject) -> Bool,
    divertsToMainActor: (_ owner: AnyObject, _ castsHere: Bool, any Registration) -> Bool
  ) {
    guard let walk = beginWalk(at: key, callsHandlers: false) else { return }
    let (nested, cache) = (NestedCall(), CastCache<Target>())
    var index = 0
    while index < walk.count {
      walk.slots[index].node._withUnsafeGuaranteedRef { node in
        guard node.mayBeCalled else { return }
        guard let owner = node.owner else { return node.cancel() }
        if let attachment = node.attachment, divert(attachment) { return }
        if let target = cache.cast(consume owner, divertsToMainActor: { divertsToMainActor($0, $1, node) }) {
          body(target)
        }
      }
      index &+= 1
    }
    nested.end()
    extendLifetime(walk)
  }

  @inlinable
  func beginWalk<Key>(at key: TableKey<Key>, callsHandlers: Bool = true) -> DispatchWalk? {
    switch key {
    case .unkeyed:
      return beginUnkeyedWalk(callsHandlers: callsHandlers)
    case .exact(let key):
      return beginWalk(hash: Self.hash(ofExact: key), callsHandlers: callsHandlers) { $0.holds(exactly: key) }
    case .erased(let key) where Self.hashesAsErased(Key.self):
      return beginWalk(hash: Self.hash(of: key), callsHandlers: callsHandlers) { $0.holds(key) }
    case .erased(let key):
      let erased = AnyHashable(erasing: key)
      return beginWalk(hash: Self.hash(of: erased), callsHandlers: callsHandlers) { $0.holds(erased) }
    }
  }
}
