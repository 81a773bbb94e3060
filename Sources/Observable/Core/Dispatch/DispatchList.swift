/// The registrations under one key, in order. The table's lock guards it.
final class DispatchList {
  /// Absent for the unkeyed list.
  let key: AnyKeyBox?
  let hash: UInt64
  var first: DispatchNode?
  var last: DispatchNode?
  /// How many nodes count as registered. Others stay linked only while a walk stands on them.
  var memberCount: Int = 0
  /// Once the table is closed: the first node that a walk may still reach.
  var frontier: DispatchNode?

  init(key: AnyKeyBox? = nil, hash: UInt64 = 0) {
    self.key = key
    self.hash = hash
  }

  var nodes: [DispatchNode] { first.map { Array(sequence(first: $0, next: \.next)) } ?? [] }

  func append(_ node: DispatchNode) {
    node.previous = last
    last?.next = node
    first = first ?? node
    last = node
  }

  func unlink(_ node: DispatchNode) {
    node.previous?.next = node.next
    node.next?.previous = node.previous
    if first === node { first = node.next }
    if last === node { last = node.previous }
    if frontier === node { frontier = node.next }
    (node.previous, node.next) = (nil, nil)
  }
}
