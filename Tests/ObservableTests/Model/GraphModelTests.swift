import Observable
import TestSupport
import Testing

/// A random graph, beside a plain model that computes everything afresh.
private final class RandomGraph {
  private enum Shape {
    case box(Int)
    case key(Int)
    case map(Int)
    case combined([Int])
    case distinct(Int)
    /// The first picks one of the others.
    case flatMap([Int])
    /// The bits of the first pick any of the others.
    case computed([Int])
  }

  private var random: SeededGenerator
  private let boxes: [ObservableValue<Int>]
  private let dictionary: ObservableDictionary<Int, Int>
  private var nodes: [(shape: Shape, value: ReadOnlyValue<Int>)] = []
  private var subscribers: [(name: Int, node: Int, token: ObserverToken)] = []
  private let calls = Log<[Int]>()
  private let runs = Log<Int>()
  private let census: Census
  private let handlers = Census()
  /// The boxes that have finished. The dictionary comes after the last of them.
  private var finished: Set<Int> = []

  init(seed: UInt64, backend: Backend, census: Census) {
    self.census = census
    random = SeededGenerator(seed: seed)
    boxes = (0..<4).map { ObservableValue($0, backend: backend) }
    dictionary = ObservableDictionary(backend: backend)
    nodes = boxes.indices.map { (.box($0), boxes[$0].map { $0 }) }
    nodes += (0..<3).map { (.key($0), dictionary.value(for: $0).map { $0 ?? 0 }) }
  }

  /// Returns the first step at which the two differ.
  func run(steps: Int) -> String? {
    for step in 0..<steps {
      let before = model()
      var expected: [[Int]] = []
      (calls.value, runs.value) = ([], [])
      switch random.below(10) {
      case 0, 1:
        addNode()
      case 2, 3:
        let node = random.below(nodes.count)
        let handler = handlers.handler { [calls] in calls.add([step, $0]) }
        subscribers.append((step, node, nodes[node].value.events.subscribe(handler)))
        expected = [[step, before[node]]]
      case 4:
        for _ in 0..<2 where random.below(8) < subscribers.count {
          subscribers.remove(at: random.below(subscribers.count))
        }
      case 5:
        let node = random.below(nodes.count)
        guard nodes[node].value.value == before[node] else { return "step \(step): a wrong read" }
      case 6 where random.below(10) == 0:
        let source = random.below(boxes.count + 1)
        finished.insert(source)
        if source < boxes.count { boxes[source].finish() } else { dictionary.finish() }
      default:
        expected = write(before: before)
      }
      let isOpen = spread(over: model(), source: { source, _ in !finished.contains(source) })
      let ended = subscribers.filter { !isOpen[$0.node] }
      subscribers.removeAll { !isOpen[$0.node] }
      guard handlers.alive == subscribers.count else { return "step \(step): \(ended.count) should have ended" }
      guard calls.value == expected else { return "step \(step): got \(calls.value), expected \(expected)" }
      guard Set(runs.value).count == runs.value.count else { return "step \(step): these ran: \(runs.value)" }
    }
    return nil
  }

  private func addNode() {
    let inputs = (0..<2 + random.below(3)).map { _ in random.below(nodes.count) }
    let (values, name, runs) = (inputs.map { nodes[$0].value }, nodes.count, runs)
    let member = census.member()
    @Sendable func counted<Result>(_ result: Result) -> Result {
      member.touch()
      runs.add(name)
      return result
    }
    let node: (Shape, ReadOnlyValue<Int>) =
      switch random.below(6) {
      case 0: (.map(inputs[0]), values[0].map { counted($0 / 2) })
      case 1: (.combined([inputs[0], inputs[1]]), values[0].combined(with: values[1]) { counted(($0 + $1) % 7) })
      case 2: (.combined(inputs), ReadOnlyValue.combining(values).map { counted($0.reduce(0, +) % 7) })
      case 3: (.distinct(inputs[0]), values[0].removeDuplicates())
      case 4:
        (
          .computed(inputs),
          .computed { counted(Self.pick(values, by: values[0].value).reduce(0) { $0 + $1.value } % 7) }
        )
      default: (.flatMap(inputs), values[0].flatMap { counted(values[1 + $0 % (values.count - 1)].map { $0 }) })
      }
    nodes.append(node)
  }

  private func model() -> [Int] {
    nodes.reduce(into: []) { values, node in
      let value =
        switch node.shape {
        case .box(let index): boxes[index].value
        case .key(let key): dictionary[key] ?? 0
        case .map(let input): values[input] / 2
        case .combined(let inputs): inputs.reduce(0) { $0 + values[$1] } % 7
        case .distinct(let input): values[input]
        case .flatMap(let inputs): values[inputs[1 + values[inputs[0]] % (inputs.count - 1)]]
        case .computed(let inputs): Self.pick(inputs, by: values[inputs[0]]).reduce(0) { $0 + values[$1] } % 7
        }
      values.append(value)
    }
  }

  private static func pick<Input>(_ inputs: [Input], by bits: Int) -> [Input] {
    inputs.dropFirst().enumerated().filter { bits >> $0.offset & 1 == 1 }.map(\.element)
  }

  /// For each node, whether any of its present inputs has some property. A box or a key is asked by its source's number.
  private func spread(
    over values: [Int], source: (_ index: Int, _ key: Int?) -> Bool, distinct: (_ index: Int) -> Bool = { _ in true }
  ) -> [Bool] {
    nodes.enumerated().reduce(into: []) { found, node in
      let hasIt =
        switch node.element.shape {
        case .box(let index): source(index, nil)
        case .key(let key): source(boxes.count, key)
        case .map(let input): found[input]
        case .combined(let inputs): inputs.contains { found[$0] }
        case .distinct(let input): found[input] && distinct(node.offset)
        case .flatMap(let inputs): found[inputs[0]] || found[inputs[1 + values[inputs[0]] % (inputs.count - 1)]]
        case .computed(let inputs): found[inputs[0]] || Self.pick(inputs, by: values[inputs[0]]).contains { found[$0] }
        }
      found.append(hasIt)
    }
  }

  /// Makes one write, or a batch of them. Returns the calls that it should cause.
  private func write(before: [Int]) -> [[Int]] {
    var written: Set<[Int?]> = []
    func writeOnce() {
      let (source, value) = (random.below(boxes.count + 1), random.below(7))
      let keys: [Int?] = source < boxes.count ? [nil] : [random.below(3), random.below(3)]
      if source < boxes.count {
        boxes[source].value = value
      } else {
        dictionary.modify { for key in keys { $0[key!] = value } }
      }
      written.formUnion(keys.map { [source, $0] })
    }
    if random.below(4) > 0 { writeOnce() } else { withBatchedChanges { for _ in 0..<3 { writeOnce() } } }
    // Values that are not connected have no order among them, and a switch may come before the other graph's changes.
    if Set(written.map(\.first)).count > 1 {
      calls.with { $0.sort { $0[0] < $1[0] } }
      runs.value = []
    }
    let after = model()
    let isChanged = spread(over: after, source: { written.contains([$0, $1]) }, distinct: { before[$0] != after[$0] })
    return subscribers.filter { isChanged[$0.node] }.map { [$0.name, after[$0.node]] }
  }
}

struct GraphModelTests {
  /// Promise: Shared work.
  @Test(arguments: Backend.available)
  func aRandomGraphBehavesAsOneThatComputesAfresh(_ backend: Backend) {
    for seed in modelSeeds(for: "graphs on \(backend)") {
      let census = Census()
      let difference = RandomGraph(seed: seed, backend: backend, census: census).run(steps: 300)
      #expect(difference == nil && census.alive == 0, "OBSERVABLE_SEED=\(seed): \(difference ?? "a leak")")
    }
  }
}
