/// A first-in, first-out queue, which gives a large buffer back when that has emptied.
@usableFromInline
struct Fifo<Element> {
  @usableFromInline
  var newer: ContiguousArray<Element> = []
  @usableFromInline
  var olderReversed: ContiguousArray<Element> = []

  @inlinable
  init() {}

  @inlinable
  var count: Int { newer.count + olderReversed.count }

  @inlinable
  var isEmpty: Bool { newer.isEmpty && olderReversed.isEmpty }

  var first: Element? { olderReversed.last ?? newer.first }

  var last: Element? { newer.last ?? olderReversed.first }

  /// Oldest first.
  var all: [Element] { olderReversed.reversed() + newer }

  @inlinable
  mutating func append(_ element: Element) { newer.append(element) }

  @inlinable
  mutating func popFirst() -> Element? {
    if olderReversed.isEmpty {
      // A queue that never holds two elements then needs only one buffer.
      if newer.count <= 1 { return newer.popLast() }
      swap(&newer, &olderReversed)
      olderReversed.reverse()
    }
    defer { if olderReversed.isEmpty, olderReversed.capacity > 1024 { olderReversed = [] } }
    return olderReversed.popLast()
  }

  /// It takes linear time.
  mutating func removeFirst(where matches: (Element) -> Bool) -> Element? {
    olderReversed.lastIndex(where: matches).map { olderReversed.remove(at: $0) }
      ?? newer.firstIndex(where: matches).map { newer.remove(at: $0) }
  }
}
