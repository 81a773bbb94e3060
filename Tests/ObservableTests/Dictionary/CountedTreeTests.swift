import Observable
import TestSupport
import Testing

struct CountedTreeTests {
  private func all(_ tree: CountedTree<Int>) -> [Int] {
    var elements: [Int] = []
    while elements.count < tree.count { elements += tree.run(from: elements.count) }
    return elements
  }

  @Test(arguments: [4, 5, 32])
  func itBehavesAsASortedArrayAndACopyStaysAsItWas(width: Int) throws {
    for seed in modelSeeds(for: "trees of width \(width)") {
      var random = SeededGenerator(seed: seed)
      var array = (0..<random.below(200)).map { _ in random.below(500) }.sorted()
      var tree = CountedTree(array, width: width)
      var copy = (tree, array)
      for step in 0..<900 {
        let value = random.below(500)
        let position = tree.count { $0 < value }
        try #require(position == array.firstIndex { $0 >= value } ?? array.count, "OBSERVABLE_SEED=\(seed)")
        if random.below(10) < [8, 0, 6][step / 300] || array.isEmpty {
          tree.insert(value, at: position)
          array.insert(value, at: position)
        } else if position < array.count, random.below(8) == 0 {
          tree.replace(at: position, with: value)
          array[position] = value
        } else {
          tree.remove(at: position % array.count)
          array.remove(at: position % array.count)
        }
        try #require(
          array.isEmpty || tree[value % array.count] == array[value % array.count], "OBSERVABLE_SEED=\(seed)")
        guard step % 30 == 0 else { continue }
        try #require(all(tree) == array && all(copy.0) == copy.1, "OBSERVABLE_SEED=\(seed)")
        copy = (tree, array)
      }
    }
  }
}
