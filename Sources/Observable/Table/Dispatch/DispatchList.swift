/// A node's place in a version, with copies of what a walk reads for each call. It owns nothing.
@usableFromInline
struct DispatchSlot {
  /// The bits of the node's handler, which are valid while a cursor rests on a node that may be called. They come
  /// first, so that the slot's address is theirs.
  private var handler: Handler.Bits = (nil, nil)
  @usableFromInline
  let node: Unmanaged<DispatchNode>
  @usableFromInline
  let serial: Int
  @usableFromInline
  let hasOwner: Bool

  init(_ node: DispatchNode) {
    if let own = node.handler { handler = unsafeBitCast(own, to: Handler.Bits.self) }
    (self.node, serial, hasOwner) = (.passUnretained(node), node.serial, node.ownerIdentity != nil)
  }
}

/// One version of a list, which keeps its nodes. It only grows, in place and beyond the count that earlier walks read.
@usableFromInline
final class DispatchVersion {
  let slots: UnsafeMutablePointer<DispatchSlot>
  let capacity: Int
  @exclusivity(unchecked) private(set) var count: Int = 0

  init(capacity: Int) { (slots, self.capacity) = (.allocate(capacity: capacity), capacity) }

  deinit {
    for index in 0..<count { slots[index].node.release() }
    slots.deallocate()
  }

  /// Those that have not been removed.
  var members: [DispatchNode] { (0..<count).map { slots[$0].node.takeUnretainedValue() }.filter { $0.list != nil } }

  func append(_ node: DispatchNode) {
    (slots + count).initialize(to: DispatchSlot(node))
    _ = slots[count].node.retain()
    count += 1
  }
}

/// The registrations under one key, in order. The table's lock guards it.
///
/// A removed node stays where it is. A version that is full, or mostly removed, is copied into a new one.
final class DispatchList {
  /// Absent for the unkeyed list.
  let key: AnyKeyBox?
  let hash: UInt64
  /// Absent if the list is empty, or has ended.
  @exclusivity(unchecked) var version: DispatchVersion?
  @exclusivity(unchecked) var memberCount: Int = 0

  init(key: AnyKeyBox? = nil, hash: UInt64 = 0) { (self.key, self.hash) = (key, hash) }

  var members: [DispatchNode] { version?.members ?? [] }

  var isFull: Bool { version?.count == version?.capacity }

  var isSparse: Bool { (version?.count ?? 0) > memberCount * 2 }

  /// Returns the old version.
  func rebuild(room: Int) -> DispatchVersion? {
    let (old, members) = (version, members)
    version = memberCount + room == 0 ? nil : DispatchVersion(capacity: memberCount * 2 + room)
    for node in members { version?.append(node) }
    return old
  }
}
