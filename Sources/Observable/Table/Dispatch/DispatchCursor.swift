import Synchronization

/// Where one walk is, for cancellers to see. A node's serial is even, and an odd position lies between two nodes.
@usableFromInline
final class DispatchCursor {
  @inlinable
  static var idle: Int { 0 }

  @usableFromInline
  let position: Atomic<Int> = Atomic(0)
  /// Whether someone waits for it to move. Sequentially consistent, as moves are: the walk sees this, or the waiter
  /// sees the move.
  @usableFromInline
  let isHeld: Atomic<Bool> = Atomic(false)
  /// What the walk will visit. The table's lock guards these.
  @exclusivity(unchecked) fileprivate var reach: (list: ObjectIdentifier?, lastSerial: Int) = (nil, 0)

  @inline(__always)
  fileprivate var isIdle: Bool { position.load(ordering: .acquiring) == Self.idle }

  @inlinable @inline(__always)
  func move(to serial: Int) { position.store(serial, ordering: .sequentiallyConsistent) }

  /// After a move off the node: whether the walk must settle it.
  @inlinable @inline(__always)
  func mustSettle(_ node: DispatchNode) -> Bool {
    node.currentPhase != .live || isHeld.load(ordering: .sequentiallyConsistent)
  }

  /// Whether it rests on that node or, without one, has not passed its last.
  fileprivate func stays(on serial: Int?) -> Bool {
    let position = position.load(ordering: .sequentiallyConsistent)
    return serial.map { $0 == position } ?? (1..<Int.max).contains(position)
  }
}

/// A table's cursors, which its lock guards. A walk claims one, and gives it back by making it idle.
struct DispatchCursors {
  private var all: [DispatchCursor] = []
  private var holds: [(cursor: DispatchCursor, serial: Int?, object: AnyObject)] = []

  @inline(__always)
  mutating func claim(in list: DispatchList, from first: Int, through last: Int) -> Unmanaged<DispatchCursor> {
    var index = 0
    while index < all.count, !all[index].isIdle { index += 1 }
    if index == all.count { all.append(DispatchCursor()) }
    let cursor = all[index]
    cursor.reach = (ObjectIdentifier(list), last)
    cursor.isHeld.store(false, ordering: .relaxed)
    cursor.position.store(first, ordering: .relaxed)
    return .passUnretained(cursor)
  }

  /// Keeps the scans below from paying for walks that were once under way together.
  mutating func trim() {
    if all.count > 4 { all.removeAll(where: \.isIdle) }
  }

  /// Keeps the object until the cursors that are on that node have moved or, without one, until the walks have ended.
  mutating func hold(_ object: AnyObject, on serial: Int?) {
    for cursor in all where cursor.stays(on: serial) {
      cursor.isHeld.store(true, ordering: .sequentiallyConsistent)
      if cursor.stays(on: serial) { holds.append((cursor, serial, object)) }
    }
  }

  mutating func takeSpentHolds() -> [AnyObject]? {
    guard !holds.isEmpty else { return nil }
    let first = holds.partition { !$0.cursor.stays(on: $0.serial) }
    defer { holds.removeSubrange(first...) }
    return holds[first...].map(\.object)
  }

  func rest(on node: DispatchNode) -> Bool { all.contains { $0.stays(on: node.serial) } }

  func mayReach(_ node: DispatchNode, in list: DispatchList) -> Bool {
    all.contains {
      $0.reach.list == ObjectIdentifier(list) && node.serial <= $0.reach.lastSerial
        && (1...node.serial).contains($0.position.load(ordering: .sequentiallyConsistent))
    }
  }
}
