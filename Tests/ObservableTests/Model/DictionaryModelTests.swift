import Observable
import TestSupport
import Testing

/// A subscriber that applies what it gets to a copy of its own.
private final class Copy: @unchecked Sendable {
  let keys: [Int]
  var contents: [Int: Int] = [:]
  var token: ObserverToken?
  var stream: ObserverStream<DictionaryChanges<Int, Int>>?
  private(set) var isConsistent = true
  private var hasBegun = false

  init(keys: [Int]) { self.keys = keys }

  func apply(_ changes: DictionaryChanges<Int, Int>) {
    let isSound = changes.allSatisfy { contents[$0.key] == $0.oldValue && ($0.oldValue ?? $0.newValue) != nil }
    if !isSound || Set(changes.map(\.key)).count != changes.count || (hasBegun && changes.isEmpty) {
      isConsistent = false
    }
    hasBegun = true
    changes.apply(to: &contents)
  }
}

private final class Driver: @unchecked Sendable {
  private struct Refusal: Error {}

  private let dictionary: ObservableDictionary<Int, Int>
  private var model: [Int: Int] = [:]
  private var random: SeededGenerator
  private var copies: [Copy] = []
  private var budget = 0

  init(seed: UInt64, backend: Backend) {
    (dictionary, random) = (ObservableDictionary(backend: backend), SeededGenerator(seed: seed))
  }

  /// Returns the first step after which something differs.
  func run(steps: Int) async -> Int? {
    let meddler = dictionary.changes.subscribe { [unowned self] _ in while random.below(3) == 0, budget > 0 { act() } }
    defer { meddler.cancel() }
    for step in 0..<steps {
      budget = 6
      act()
      for copy in copies {
        if let stream = copy.stream {
          guard random.below(8) == 0 else { continue }
          if stream.pendingCount > 0, let changes = try? await stream.next(timeout: .zero) { copy.apply(changes) }
        }
        guard copy.isConsistent, copy.contents == model.filter({ copy.keys.contains($0.key) }) else { return step }
      }
      guard dictionary.snapshot == model, dictionary.count == model.count else { return step }
    }
    return nil
  }

  private func act() {
    budget -= 1
    let (key, value) = draw()
    switch random.below(10) {
    case 0, 1: join()
    case 2: for _ in 0..<2 where random.below(10) < copies.count { copies.remove(at: random.below(copies.count)) }
    case 3, 4: try? modify()
    default:
      model[key] = value  // First, since a handler may go on from here.
      dictionary[key] = value
    }
  }

  private func draw() -> (key: Int, value: Int?) { (random.below(8), random.below(3) == 0 ? nil : random.below(100)) }

  private func modify() throws {
    try dictionary.modify { editor in
      var draft = model
      for _ in 0..<random.below(6) {
        let (key, value) = draw()
        switch random.below(12) {
        case 0: throw Refusal()
        case 1:
          draft = draft.filter { $0.key < key }
          editor.replaceAll(with: draft)
        case 2, 3:
          draft[key, default: 0] += 1
          editor[key, default: 0] += 1
        default:
          (draft[key], editor[key]) = (value, value)
        }
        #expect(editor.snapshot == draft && editor.count == draft.count && editor[key] == draft[key])
      }
      model = draft
    }
  }

  private func join() {
    let (way, some) = (random.below(6), (0..<1 + random.below(4)).map { _ in random.below(8) })
    let copy = Copy(keys: way < 2 ? Array(0..<8) : way < 4 ? some : [some[0]])
    let store: @Sendable (Int?) -> Void = { [weak copy] in copy?.contents[some[0]] = $0 }
    switch way {
    case 0: copy.token = dictionary.changes.subscribe { [weak copy] in copy?.apply($0) }
    case 1: copy.stream = dictionary.mergedChanges()
    case 2: copy.token = dictionary.changes(keys: some).subscribe { [weak copy] in copy?.apply($0) }
    case 3: copy.stream = dictionary.mergedChanges(keys: some)
    case 4: copy.token = dictionary.events(key: some[0]).subscribe(store)
    default: copy.token = dictionary.value(for: some[0]).map { $0 }.events.subscribe(store)
    }
    copies.append(copy)
  }
}

struct DictionaryModelTests {
  /// Promise: Late subscribers.
  @Test(arguments: Backend.available)
  func everySubscribersCopyEndsEqualWheneverItJoined(_ backend: Backend) async {
    for seed in modelSeeds(for: "dictionaries on \(backend)") {
      let step = await Driver(seed: seed, backend: backend).run(steps: 200)
      #expect(step == nil, "OBSERVABLE_SEED=\(seed)")
    }
  }
}
