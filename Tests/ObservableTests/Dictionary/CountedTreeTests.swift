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
          let found = tree.edit(after: { $0 < value }, change: { $0.insert(value, at: $1) })
          try #require(found == position, "OBSERVABLE_SEED=\(seed)")
          array.insert(value, at: position)
        } else if position < array.count, random.below(8) == 0 {
          tree.edit(at: position) { $0[$1] = value }
          array[position] = value
        } else {
          tree.edit(at: position % array.count) { $0.remove(at: $1) }
          array.remove(at: position % array.count)
        }
        guard step % 30 == 0 else { continue }
        try #require(all(tree) == array && all(copy.0) == copy.1, "OBSERVABLE_SEED=\(seed)")
        copy = (tree, array)
      }
    }
  }
}
