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

  /// The elements from that position to the end of its leaf.
  @inlinable
  package func run(from position: Int) -> ArraySlice<Element> { root.run(from: position) }

  /// How many elements come before the first for which `isBefore` is false, if it is true of just those.
  @inlinable
  package func count(while isBefore: (Element) -> Bool) -> Int { root.count(while: isBefore) }

  /// `change` is given a leaf and a place in it, where it may insert, replace or remove one element.
  @inlinable
  package mutating func edit(at position: Int, _ change: (inout ContiguousArray<Element>, Int) -> Void) {
    var rest = position
    root.edit(width: width, change) { branch in
      guard !branch.children.isEmpty else { return rest }
      let child: Int
      (child, rest) = branch.locate(rest)
      return child
    }
    repairRoot()
  }

  /// The same, at the position that ``count(while:)`` gives, which it returns.
  @inlinable
  package mutating func edit(after isBefore: (Element) -> Bool, change: (inout ContiguousArray<Element>, Int) -> Void)
    -> Int
  {
    var position = 0
    root.edit(width: width, change) { $0.search(isBefore, passed: &position) }
    repairRoot()
    return position
  }

  @inlinable @inline(__always)
  mutating func repairRoot() {
    if root.elements.count > width { root = Branch(children: root.halves) }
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
  func run(from position: Int) -> ArraySlice<Element> {
    guard !children.isEmpty else { return elements[position...] }
    let (child, inner) = locate(position)
    return children[child].run(from: inner)
  }

  /// Returns the child to go down to, or the place in a leaf, and adds how many elements come before that.
  @inlinable @inline(__always)
  func search(_ isBefore: (Element) -> Bool, passed: inout Int) -> Int {
    var (low, high) = (0, children.isEmpty ? elements.count : elements.count &- 1)
    while low < high {
      let middle = (low &+ high) / 2
      if isBefore(elements[middle]) { low = middle &+ 1 } else { high = middle }
    }
    if children.isEmpty { passed &+= low } else { for child in 0..<low { passed &+= children[child].count } }
    return low
  }

  @inlinable
  func count(while isBefore: (Element) -> Bool) -> Int {
    var passed = 0
    let child = search(isBefore, passed: &passed)
    return children.isEmpty ? passed : passed + children[child].count(while: isBefore)
  }

  @inlinable
  mutating func edit(width: Int, _ change: (inout ContiguousArray<Element>, Int) -> Void, choose: (Self) -> Int) {
    let child = choose(self)
    guard !children.isEmpty else {
      change(&elements, child)
      count = elements.count
      return
    }
    count &-= children[child].count
    children[child].edit(width: width, change, choose: choose)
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
