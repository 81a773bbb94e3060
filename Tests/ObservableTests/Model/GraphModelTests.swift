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
  }

  private var random: SeededGenerator
  private let boxes: [ObservableValue<Int>]
  private let dictionary: ObservableDictionary<Int, Int>
  private var nodes: [(shape: Shape, value: ReadOnlyValue<Int>)] = []
  private var subscribers: [(name: Int, node: Int, token: ObserverToken)] = []
  private let calls = Log<[Int]>()
  private let runs = Log<Int>()

  init(seed: UInt64, backend: Backend) {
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
        subscribers.append((step, node, nodes[node].value.events.subscribe { [calls] in calls.add([step, $0]) }))
        expected = [[step, before[node]]]
      case 4:
        for _ in 0..<2 where random.below(8) < subscribers.count {
          subscribers.remove(at: random.below(subscribers.count))
        }
      case 5:
        let node = random.below(nodes.count)
        guard nodes[node].value.value == before[node] else { return "step \(step): a wrong read" }
      default:
        expected = write(before: before)
      }
      guard calls.value == expected else { return "step \(step): got \(calls.value), expected \(expected)" }
      guard Set(runs.value).count == runs.value.count else { return "step \(step): these ran: \(runs.value)" }
    }
    return nil
  }

  private func addNode() {
    let inputs = (0..<2 + random.below(3)).map { _ in random.below(nodes.count) }
    let (values, name, runs) = (inputs.map { nodes[$0].value }, nodes.count, runs)
    @Sendable func counted<Result>(_ result: Result) -> Result {
      runs.add(name)
      return result
    }
    let node: (Shape, ReadOnlyValue<Int>) =
      switch random.below(5) {
      case 0: (.map(inputs[0]), values[0].map { counted($0 / 2) })
      case 1: (.combined([inputs[0], inputs[1]]), values[0].combined(with: values[1]) { counted(($0 + $1) % 7) })
      case 2: (.combined(inputs), ReadOnlyValue.combining(values).map { counted($0.reduce(0, +) % 7) })
      case 3: (.distinct(inputs[0]), values[0].removeDuplicates())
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
        }
      values.append(value)
    }
  }

  /// Returns the calls that it should cause.
  private func write(before: [Int]) -> [[Int]] {
    // Mostly the same box, so that a change often repeats the way of the one before.
    let (box, value) = (max(random.below(9) - 4, 0), random.below(7))
    let keys = box < boxes.count ? [] : [random.below(3), random.below(3)]
    if keys.isEmpty { boxes[box].value = value } else { dictionary.modify { for key in keys { $0[key] = value } } }
    let after = model()
    var isChanged: [Bool] = []
    for (index, node) in nodes.enumerated() {
      let changes =
        switch node.shape {
        case .box(let index): index == box
        case .key(let key): keys.contains(key)
        case .map(let input): isChanged[input]
        case .combined(let inputs): inputs.contains { isChanged[$0] }
        case .distinct: before[index] != after[index]
        case .flatMap(let inputs): isChanged[inputs[0]] || isChanged[inputs[1 + after[inputs[0]] % (inputs.count - 1)]]
        }
      isChanged.append(changes)
    }
    return subscribers.filter { isChanged[$0.node] }.map { [$0.name, after[$0.node]] }
  }
}

struct GraphModelTests {
  @Test(arguments: Backend.available)
  func aRandomGraphBehavesAsOneThatComputesAfresh(_ backend: Backend) {
    for seed in modelSeeds(for: "graphs on \(backend)") {
      let difference = RandomGraph(seed: seed, backend: backend).run(steps: 300)
      #expect(difference == nil, "OBSERVABLE_SEED=\(seed)")
    }
  }
}
