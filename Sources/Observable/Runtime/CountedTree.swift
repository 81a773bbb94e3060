/// A list in which finding, inserting and removing take logarithmic time, and a copy shares all that has not changed since.
///
/// It is a B+ tree whose nodes know how many elements lie under them. It compares nothing itself, so no order can harm it.
@usableFromInline
package struct CountedTree<Element> {
  @usableFromInline
  struct Branch {
    /// A leaf's own, or else the last of each child.
    @usableFromInline var elements: ContiguousArray<Element>
    @usableFromInline var children: ContiguousArray<Branch>
    @usableFromInline var count: Int

    @inlinable
    init(elements: ContiguousArray<Element>, children: ContiguousArray<Branch>, count: Int) {
      (self.elements, self.children, self.count) = (elements, children, count)
    }
  }

  @usableFromInline
  var root: Branch
  /// The most elements or children that a node has.
  @usableFromInline
  let width: Int

  @inlinable
  package init(_ elements: [Element], width: Int = 32) {
    func chunks<Part>(_ parts: [Part]) -> [ContiguousArray<Part>] {
      let size = max(width * 3 / 4, 2)
      return stride(from: 0, to: parts.count, by: size).map { ContiguousArray(parts[$0...].prefix(size)) }
    }
    var level = chunks(elements).map(Branch.init(leaf:))
    while level.count > 1 { level = chunks(level).map(Branch.init(children:)) }
    (root, self.width) = (level.first ?? Branch(leaf: []), width)
  }

  @inlinable
  package var count: Int { root.count }

  @inlinable
  package subscript(position: Int) -> Element { root.element(at: position) }

  /// The elements from that position to the end of its leaf.
  @inlinable
  package func run(from position: Int) -> ArraySlice<Element> { root.run(from: position) }

  /// How many elements come before the first for which `isBefore` is false, if it is true of just those.
  @inlinable
  package func count(while isBefore: (Element) -> Bool) -> Int { root.count(while: isBefore) }

  @inlinable
  package mutating func insert(_ element: Element, at position: Int) {
    root.edit(at: position, width: width) { $0.insert(element, at: $1) }
    if root.elements.count > width { root = Branch(children: root.halves) }
  }

  @inlinable
  package mutating func replace(at position: Int, with element: Element) {
    root.edit(at: position, width: width) { $0[$1] = element }
  }

  @inlinable
  package mutating func remove(at position: Int) {
    root.edit(at: position, width: width) { $0.remove(at: $1) }
    while root.children.count == 1 { root = root.children[0] }
  }
}

extension CountedTree.Branch {
  @inlinable
  init(leaf elements: ContiguousArray<Element>) { self.init(elements: elements, children: [], count: elements.count) }

  @inlinable
  init(children: ContiguousArray<Self>) {
    let lasts = ContiguousArray(children.map { $0.elements.last! })
    self.init(elements: lasts, children: children, count: children.reduce(0) { $0 + $1.count })
  }

  @inlinable
  var halves: ContiguousArray<Self> {
    let ranges = [0..<elements.count / 2, elements.count / 2..<elements.count]
    return ContiguousArray(
      ranges.map {
        children.isEmpty ? Self(leaf: ContiguousArray(elements[$0])) : Self(children: ContiguousArray(children[$0]))
      })
  }

  /// The child that has that position, and the position in it. The end belongs to the last child.
  @inlinable @inline(__always)
  func locate(_ position: Int) -> (child: Int, position: Int) {
    var (child, position) = (0, position)
    while child < children.count &- 1, position >= children[child].count {
      (child, position) = (child &+ 1, position &- children[child].count)
    }
    return (child, position)
  }

  @inlinable
  func element(at position: Int) -> Element {
    guard !children.isEmpty else { return elements[position] }
    let (child, inner) = locate(position)
    return children[child].element(at: inner)
  }

  @inlinable
  func run(from position: Int) -> ArraySlice<Element> {
    guard !children.isEmpty else { return elements[position...] }
    let (child, inner) = locate(position)
    return children[child].run(from: inner)
  }

  @inlinable
  func count(while isBefore: (Element) -> Bool) -> Int {
    // No branch depends on a comparison, which the processor would guess wrong half of the time.
    var (low, rest) = (0, elements.count &+ 1)
    while rest > 1 {
      let half = rest / 2
      low &+= isBefore(elements[low &+ half &- 1]) ? half : 0
      rest &-= half
    }
    guard !children.isEmpty else { return low }
    guard low < children.count else { return count }
    var before = 0
    for child in 0..<low { before &+= children[child].count }
    return before &+ children[low].count(while: isBefore)
  }

  @inlinable
  mutating func edit(at position: Int, width: Int, _ change: (inout ContiguousArray<Element>, Int) -> Void) {
    guard !children.isEmpty else {
      change(&elements, position)
      count = elements.count
      return
    }
    let (child, inner) = locate(position)
    count &-= children[child].count
    children[child].edit(at: inner, width: width, change)
    count &+= children[child].count
    let size = children[child].elements.count
    guard size <= width / 4 || size > width else {
      elements[child] = children[child].elements[size &- 1]
      return
    }
    rebalance(child, width: width)
  }

  /// Splits a child that is too large, and joins one that is small with a neighbour.
  @inlinable @inline(never)
  mutating func rebalance(_ child: Int, width: Int) {
    let isSmall = children[child].elements.count <= width
    let range = isSmall ? max(child - 1, 0)..<min(max(child + 1, 2), children.count) : child..<child + 1
    let joined = Self(
      elements: ContiguousArray(children[range].flatMap(\.elements)),
      children: ContiguousArray(children[range].flatMap(\.children)), count: children[range].reduce(0) { $0 + $1.count }
    )
    let parts = joined.elements.count > width ? joined.halves : joined.count == 0 ? [] : [joined]
    children.replaceSubrange(range, with: parts)
    elements.replaceSubrange(range, with: parts.map { $0.elements.last! })
  }
}

extension CountedTree: Sendable where Element: Sendable {}

extension CountedTree.Branch: Sendable where Element: Sendable {}
