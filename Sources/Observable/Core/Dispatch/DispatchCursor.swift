import Synchronization

/// Where one walk is, for cancellers to see. A node's serial is even, and an odd position lies between two nodes.
@usableFromInline
final class DispatchCursor {
  @inlinable
  static var idle: Int { 0 }

  @usableFromInline
  let position: Atomic<Int> = Atomic(0)
  /// What the walk will visit. The table's lock guards these.
  @exclusivity(unchecked) fileprivate var reach: (list: ObjectIdentifier?, lastSerial: Int) = (nil, 0)

  @inline(__always)
  fileprivate var isIdle: Bool { position.load(ordering: .acquiring) == Self.idle }

  @inlinable @inline(__always)
  func move(to serial: Int) { position.store(serial, ordering: .sequentiallyConsistent) }
}

/// A table's cursors, which its lock guards. A walk claims one, and gives it back by making it idle.
struct DispatchCursors {
  private var all: [DispatchCursor] = []

  @inline(__always)
  mutating func claim(in list: DispatchList, from first: Int, through last: Int) -> Unmanaged<DispatchCursor> {
    var index = 0
    while index < all.count, !all[index].isIdle { index += 1 }
    if index == all.count { all.append(DispatchCursor()) }
    let cursor = all[index]
    cursor.reach = (ObjectIdentifier(list), last)
    cursor.position.store(first, ordering: .relaxed)
    return .passUnretained(cursor)
  }

  /// Keeps the scans below from paying for walks that were once under way together.
  mutating func trim() {
    if all.count > 4 { all.removeAll(where: \.isIdle) }
  }

  func rest(on node: DispatchNode) -> Bool {
    all.contains { $0.position.load(ordering: .sequentiallyConsistent) == node.serial }
  }

  func mayReach(_ node: DispatchNode, in list: DispatchList) -> Bool {
    all.contains {
      $0.reach.list == ObjectIdentifier(list) && node.serial <= $0.reach.lastSerial
        && (1...node.serial).contains($0.position.load(ordering: .sequentiallyConsistent))
    }
  }
}
