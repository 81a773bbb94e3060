import Synchronization

/// The node of a `flatMap`. Its first input is the value to choose by, and its last is the one that it has chosen.
@usableFromInline
final class FlatMapNode<Value>: ValueNode<Value>, @unchecked Sendable {
  /// Is given the first input. What it returns beside the node keeps that one's stores until it has been read. They need not
  /// be kept longer: nobody can write to a store that nobody else holds.
  @usableFromInline
  typealias Transform = (Borrowed<Node>) -> (node: Node, stores: AnyObject?)

  private var transform: Transform?
  /// The change of the first input by which it last chose.
  private var chosenAt: Int = 0
  private let hasReaders: Atomic<Bool> = Atomic(true)

  @usableFromInline
  init(declared: [Node], transform: @escaping Transform, compute: @escaping Computation) {
    self.transform = transform
    super.init(.flatMap, declared: declared, order: .max, compute: compute)
  }

  deinit { Teardown.release { transform.take() } }

  override func makeCopy() -> Node { FlatMapNode(declared: [], transform: transform!, compute: computation) }

  override func choose(in scope: any Scope) {
    let changedAt = inputs[0].with { $0.changedAt }
    guard exchange(&chosenAt, with: changedAt) != changedAt || inputs.count == 1 else { return }
    let (node, stores) = transform!(inputs[0])
    defer { extendLifetime(stores) }
    let input = scope.resolve(node)
    guard inputs.count == 1 || inputs[1] != Borrowed(input) else { return }
    scope.add(input: input, to: self)
    if inputs.count == 3 { scope.keepInputs(at: [0, 2], of: self) }
  }

  /// For every `ReadOnlyValue` that leads here to hold. When they have all gone, it will not be read or subscribed to again.
  @usableFromInline
  func makeReadersToken() -> Finally {
    Finally { [self] in
      hasReaders.store(false, ordering: .relaxed)
      guard let graph = lockGraph() else { return }
      guard inputs[0].with({ $0.membership.openCount == 0 }) else { return graph.lock.unlock() }
      graph.post(about: self, .chore) { _ in }
      graph.unlockAndSettle(.chore)
    }
  }

  /// Once it will never choose again, it lets go of the transform and of the first input's last value. Either may hold the
  /// stores that it follows, which could then never be released, and its subscriptions would never end.
  override func attend() {
    guard kind == .flatMap, !isStale, !hasReaders.load(ordering: .relaxed),
      inputs[0].with({ $0.membership.openCount == 0 })
    else { return }
    let graph = lockGraph()!
    graph.keepInputs(at: [1], of: self)
    graph.discard(transform.take())
    kind = .plain
    graph.lock.unlock()
  }
}

/// The node of `computed`.
@usableFromInline
final class ComputedNode<Value>: ValueNode<Value>, @unchecked Sendable {
  @usableFromInline
  init(compute: @escaping Computation) {
    if !ComputedRun.wasEverUsed.load(ordering: .relaxed) { ComputedRun.wasEverUsed.store(true, ordering: .relaxed) }
    super.init(.computed, compute: compute)
  }

  override func makeCopy() -> Node { ComputedNode(compute: computation) }

  override func runBody(in scope: any Scope) -> Bool { ComputedRun.run(self, in: scope) }
}

/// One run of a computed value's body, which is told of each read on its thread.
@usableFromInline
final class ComputedRun {
  private final class Slot {
    @exclusivity(unchecked) var run: ComputedRun?
  }

  private static let slot: ThreadLocal<Slot> = ThreadLocal { Slot() }
  /// Until then, a read need not look at its thread's slot.
  @usableFromInline
  static let wasEverUsed: Atomic<Bool> = Atomic(false)

  private let node: Node
  private let scope: any Scope
  /// A handler or a transform that the body sets off is deeper, and its reads are not the body's.
  private let depth: Int = ComputedRun.depth
  /// How many of the last run's inputs it has read in the same order.
  @exclusivity(unchecked) private var repeatedCount: Int = 0
  /// Made when the reads first differ from that run's. `order` is the slots of all the inputs that it has read.
  @exclusivity(unchecked) private var index: (slots: [ObjectIdentifier: Int], order: [Int], isRead: Set<Int>)?
  /// Present once it has met an input of another moment. The body cannot be stopped, so it reads on from here.
  @exclusivity(unchecked) private var fallback: Snapshot?

  private init(_ node: Node, in scope: any Scope) { (self.node, self.scope) = (node, scope) }

  private static var depth: Int { Nesting.depth + Writer.current.with { $0.jobDepth } }

  @inlinable @inline(__always)
  static var current: ComputedRun? { _slowPath(wasEverUsed.load(ordering: .relaxed)) ? inSlot : nil }

  @usableFromInline
  static var inSlot: ComputedRun? { slot.with { $0.run != nil && $0.run!.depth == depth ? $0.run : nil } }

  static func with<Result, Failure>(_ run: ComputedRun?, _ body: () throws(Failure) -> Result) throws(Failure) -> Result
  {
    let outer = slot.with { exchange(&$0.run, with: run) }
    defer { slot.with { $0.run = outer } }
    return try body()
  }

  /// Returns whether the run counts. One that does not keeps its old inputs too, so that none is let go and taken up again.
  fileprivate static func run(_ node: Node, in scope: any Scope) -> Bool {
    let nested = NestedCall()
    defer { nested.end() }
    let run = ComputedRun(node, in: scope)
    _ = with(run) { node.computation(Borrowed(node)) }
    guard run.fallback == nil else {
      scope.postpone(node)
      return false
    }
    guard run.index != nil || run.repeatedCount < node.inputs.count else { return true }
    let order = run.index?.order ?? Array(0..<run.repeatedCount)
    if !order.elementsEqual(node.inputs.indices) { scope.keepInputs(at: order, of: node) }
    return true
  }

  /// The caller keeps the node's stores alive.
  @inlinable @inline(__always)
  func read<Value>(_ node: ValueNode<Value>) -> Value { ValueNode<Value>.result(of: upToDate(node)) }

  @usableFromInline
  func upToDate(_ original: Node) -> Borrowed<Node> {
    // Mostly it is the input that the last run read next, and needs no pull.
    guard index == nil, fallback == nil, node.barrier == 0, isNext(original), !original.isStale else {
      return Borrowed(findAndPull(original))
    }
    (repeatedCount, node.newestInput) = (repeatedCount + 1, max(node.newestInput, original.changedAt))
    return Borrowed(original)
  }

  private func isNext(_ input: Node) -> Bool {
    repeatedCount < node.inputs.count && node.inputs[repeatedCount] == Borrowed(input)
  }

  @inline(never)
  private func findAndPull(_ original: Node) -> Node {
    Self.with(nil) {
      let input = scope.resolve(original)
      note(input)
      if fallback == nil, node.mayGoOn(in: scope), input.pull(in: scope) == .isCurrent {
        node.newestInput = max(node.newestInput, input.changedAt)
        return input
      }
      fallback = fallback ?? scope as? Snapshot ?? Snapshot()
      return fallback!.upToDate(original)
    }
  }

  private func note(_ input: Node) {
    if index == nil {
      if isNext(input) {
        repeatedCount += 1
        return
      }
      if node.inputs[..<repeatedCount].suffix(8).contains(Borrowed(input)) { return }
      let identities = node.inputs.map { $0.with(ObjectIdentifier.init) }
      index = (
        Dictionary(uniqueKeysWithValues: zip(identities, 0...)), Array(0..<repeatedCount), Set(0..<repeatedCount)
      )
    }
    let slot = index!.slots[ObjectIdentifier(input)] ?? node.inputs.count
    if slot == node.inputs.count {
      index!.slots[ObjectIdentifier(input)] = slot
      scope.add(input: input, to: node)
    }
    if index!.isRead.insert(slot).inserted { index!.order.append(slot) }
  }
}

/// Runs `body` so that what it reads does not become an input of the computed value whose body calls this.
public func withoutTracking<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
  try ComputedRun.with(nil, body)
}
