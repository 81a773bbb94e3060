/// A first-in, first-out queue, with amortised constant-time operations.
struct Queue<Element> {
  /// Storage up to this size is kept for reuse when the queue empties.
  private static var keptCapacity: Int { 16 }

  private var incoming: [Element] = []
  /// In reverse order.
  private var outgoing: [Element] = []

  var count: Int { incoming.count + outgoing.count }

  mutating func append(_ element: consuming Element) { incoming.append(element) }

  mutating func popFirst() -> Element? {
    if outgoing.isEmpty {
      if outgoing.capacity > Self.keptCapacity { outgoing = [] }
      if incoming.isEmpty { return nil }
      swap(&incoming, &outgoing)
      outgoing.reverse()
    }
    return outgoing.popLast()
  }
}
