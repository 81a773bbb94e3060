/// A first-in, first-out line, which gives a large buffer back when that has emptied.
struct Fifo<Element> {
  private var newer: ContiguousArray<Element> = []
  private var olderReversed: ContiguousArray<Element> = []

  var count: Int { newer.count + olderReversed.count }

  var isEmpty: Bool { count == 0 }

  /// Oldest first.
  var all: [Element] { olderReversed.reversed() + newer }

  mutating func append(_ element: Element) { newer.append(element) }

  mutating func popFirst() -> Element? {
    if olderReversed.isEmpty {
      swap(&newer, &olderReversed)
      olderReversed.reverse()
    }
    defer { if olderReversed.isEmpty, olderReversed.capacity > 1024 { olderReversed = [] } }
    return olderReversed.popLast()
  }
}
