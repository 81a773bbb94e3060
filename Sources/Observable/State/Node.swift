/// One value in the graph of derived values, and the algorithm that keeps such values up to date.
///
/// A change *marks* all that lies after it as stale. A stale node is then *pulled*: its inputs are brought up to date first, in
/// order, and it is computed if one of them has changed. Both are loops, with the path kept in the nodes.
///
/// A node that nobody follows is only a recipe. One that is followed is *live*: it is in a graph, keeps its result, and has
/// edges. Only the graph's runner pulls, with no lock held. Live nodes refer to each other without counting, since each
/// count would cost about as much as a quick transform; each keeps itself for as long as it has users.
@usableFromInline
class Node: @unchecked Sendable {
  @usableFromInline
  enum Kind {
    /// A store gives it its values.
    case leaf
    case plain
    /// Its result may be no change.
    case filter
    /// Its second input is whatever its first chooses.
    case flatMap
    /// Its inputs are whatever its last run read.
    case computed
    /// It edits its last result, and that may be no change. Marking reports it.
    case view
    /// The same, but marking stops here. What lies after it must have other inputs that change whenever it needs to.
    case hub
    /// It has no result, and nothing lies after it. Marking reports it.
    case end
  }

  enum Outcome {
    case isCurrent
    /// It needs an input that is of another moment. It stays stale, and may be pulled again later.
    case mustWait
    /// The answer to a probe.
    case wouldChange
  }

  /// Is given the node, stores its new result, and returns whether that counts as a change.
  @usableFromInline
  typealias Computation = (Borrowed<Node>) -> Bool

  /// A borrowing method calls the closure without retaining it.
  private struct Recipe: ~Copyable {
    var declared: [Node]
    var computation: Computation

    @inline(__always)
    borrowing func compute(_ node: Borrowed<Node>) -> Bool { computation(node) }
  }

  /// Any thread may ask these, unlike its kind.
  @usableFromInline
  let isLeaf: Bool
  let isHub: Bool
  @exclusivity(unchecked) final var kind: Kind
  @exclusivity(unchecked) final var isStale: Bool = true
  /// While it is pulled: whether a filter lies between it and the node that was asked for.
  @exclusivity(unchecked) private var isBehindAFilter: Bool = false
  /// While it is pulled, which input is next; otherwise -1.
  @exclusivity(unchecked) private var cursor: Int = -1
  /// The next node to mark, or the one that is pulling this.
  @exclusivity(unchecked) private var link: Borrowed<Node>?

  // A graph counts its changes, and these are such counts.
  /// The last change that altered its result.
  @exclusivity(unchecked) final var changedAt: Int = 0
  /// The newest that it has seen in its inputs.
  @exclusivity(unchecked) final var newestInput: Int = 0
  /// What that was when it was last computed.
  @exclusivity(unchecked) final var computedAt: Int = -1

  /// Shortcuts past the arrays, for a node with one or two inputs that never change, and for one with a single output.
  /// They pay in `derived-chain-10` and `derived-diamonds-10`.
  @usableFromInline
  let firstInput: Borrowed<Node>?
  @usableFromInline
  let secondInput: Borrowed<Node>?
  @exclusivity(unchecked) final var soleOutput: Borrowed<Node>?

  /// Nodes that are due are seen to in this order. With 0, there is nothing to see to.
  let order: Int
  /// What it needs before any closure has run, and how it is computed. They change only in `deinit`.
  @exclusivity(unchecked) private var recipe: Recipe
  /// The graph's lock guards it.
  @exclusivity(unchecked) final var membership: Membership = Membership()

  /// The runner reads these freely, so while a node is live only the runner changes them, under the graph's lock.
  @usableFromInline @exclusivity(unchecked)
  final var inputs: ContiguousArray<Borrowed<Node>> = []
  /// The graph's lock guards these.
  @exclusivity(unchecked) final var outputs: ContiguousArray<(node: Borrowed<Node>, slot: Int)> = []
  /// Set by a scope that has given it a new input, and 0 otherwise. It may not be pulled until the scope has got there.
  @exclusivity(unchecked) final var barrier: Int = 0
  /// How often it has become live.
  @exclusivity(unchecked) final var adoptionCount: Int = 0

  /// Only a store's own node can have one. It is set before anyone subscribes.
  @exclusivity(unchecked) final var feed: Feed?

  /// Guards `home`, and is taken after any other lock.
  let homeLock: Lock = Lock()
  /// Its graph, or one that has been merged into that. Absent unless it is live.
  @exclusivity(unchecked) final var home: SerialQueue?

  /// Under its graph's lock, or under that of the graph that it would be in.
  @usableFromInline
  final var isLive: Bool { membership.itself != nil }

  @usableFromInline
  init(_ kind: Kind, declared: [Node] = [], order: Int = 0, compute: @escaping Computation = { _ in true }) {
    (self.kind, isLeaf, isHub, self.order) = (kind, kind == .leaf, kind == .hub, order)
    let fixed = declared.count <= 2 && kind != .leaf && kind != .flatMap ? declared : []
    (firstInput, secondInput) = (fixed.first.map(Borrowed.init), fixed.dropFirst().first.map(Borrowed.init))
    recipe = Recipe(declared: declared, computation: compute)
  }

  deinit {
    Teardown.release { (exchange(&recipe.declared, with: []), exchange(&recipe.computation, with: { _ in true })) }
  }

  final var declared: [Node] { recipe.declared }

  /// Under the graph's lock. It differs whenever the kept result may.
  final var version: (Int, Int) { (adoptionCount, changedAt) }

  final var computation: Computation { recipe.computation }

  /// For a computation.
  @usableFromInline
  final func hasChanged(input slot: Int) -> Bool { inputs[slot].with { $0.changedAt } > computedAt }

  // MARK: For subclasses

  /// Another node with the same recipe, for one read.
  func makeCopy() -> Node { preconditionFailure("Only nodes with a result are read") }

  /// Takes the result of a node of the same type.
  func copyResult(of other: Node) {}

  /// Returns what is to be released after the lock.
  func takeResult() -> Any? { nil }

  /// For a `flatMap` whose first input is up to date. It sees to the second.
  func choose(in scope: any Scope) {}

  /// For a computed node. Returns whether the run counts.
  func runBody(in scope: any Scope) -> Bool { true }

  /// For a node that is due, in its turn. No lock is held.
  func attend() {}

  /// A leaf's store.
  var source: AnyObject? { nil }

  /// For a leaf, under its store's lock. Takes its result from the present state, or else from a frozen one.
  func load(from store: AnyObject, frozen: AnyObject?) {}

  /// For a leaf, under the graph's lock: it has gained its first subscriber, lost its last, or left the graph. Returns
  /// what to do after the lock.
  func useDidChange(isWanted: Bool) -> (() -> Void)? { feed?.keep(isWanted) }

  /// The owners of the subscriptions that end here.
  var owned: [(owner: ObjectIdentifier, subscriber: AnyObject)] { [] }

  // MARK: Marking

  /// For a leaf that has been given a new result. Adds the ends and views after it to `due`.
  @inline(__always)
  final func markOutputs(due: inout ContiguousArray<Borrowed<Node>>) {
    var (next, last): (Borrowed<Node>?, Borrowed<Node>) = (Borrowed(self), Borrowed(self))
    link = nil
    while let current = next {
      var index = 0  // A range would allocate in a debug build.
      while index < current.with({ $0.outputs.count }) {
        if let fork = current.with({ $0.outputs[index].node }).markLine(due: &due) {
          fork.with { $0.link = nil }
          last.with { $0.link = fork }
          last = fork
        }
        index &+= 1
      }
      next = current.with { $0.link }
    }
  }

  /// Under the graph's lock. It then stays live, and in that graph, until the runner is done with it.
  @inline(__always)
  final func pin(in due: inout ContiguousArray<Borrowed<Node>>) {
    membership.pinCount &+= 1
    due.append(Borrowed(self))
  }

  // MARK: Pulling

  /// Brings it up to date. A probe only asks whether that would change it, and runs no more than it needs to tell.
  @inline(__always)
  final func pull(in scope: @autoclosure () -> any Scope, isProbe: Bool = false) -> Outcome {
    guard isStale else { return .isCurrent }
    guard enter(from: nil, isBehindAFilter: !isProbe, in: scope()) else { return .mustWait }
    guard let next = isProbe ? Borrowed(self) : pullByShortcuts() else { return .isCurrent }
    return Self.takeSteps(from: next, in: scope())
  }

  /// The same steps for as long as there is nothing to decide on the way. Returns where to go on, if that ends early.
  @inline(__always)
  private func pullByShortcuts() -> Borrowed<Node>? {
    var node = Borrowed(self)
    while let first = node.with({ $0.firstInput }) {
      let input = first.with { $0.isStale } ? first : node.with { $0.secondInput } ?? first
      if input.with({ $0.isStale }) {
        guard input.with({ $0.cursor < 0 }) else { break }
        input.with { ($0.link, $0.cursor, $0.isBehindAFilter) = (node, 0, true) }
        node = input
        continue
      }
      var newest = max(first.with { $0.changedAt }, input.with { $0.changedAt })
      repeat {
        let puller = node.with {
          $0.newestInput = newest
          $0.computeIfDue()
          ($0.isStale, $0.cursor, newest) = (false, -1, $0.changedAt)
          return $0.link
        }
        guard let puller else { return nil }
        node = puller
      } while node.with({ $0.secondInput == nil })
    }
    return node
  }

  @inline(never)
  private static func takeSteps(from first: Borrowed<Node>, in scope: any Scope) -> Outcome {
    var next = Optional(first)
    while let current = next {
      let outcome = current.with { $0.step(in: scope, next: &next) }
      guard outcome == .isCurrent else {
        for node in sequence(first: current, next: { $0.with(\.link) }) { node.with { $0.cursor = -1 } }
        return outcome
      }
    }
    return .isCurrent
  }

  @inline(__always)
  private func computeIfDue() {
    guard newestInput > computedAt else { return }
    if kind == .end || recipe.compute(Borrowed(self)) { changedAt = newestInput }
    computedAt = newestInput
  }

  @inline(__always)
  private func enter(from puller: Borrowed<Node>?, isBehindAFilter: Bool, in scope: @autoclosure () -> any Scope)
    -> Bool
  {
    if _slowPath(cursor >= 0) {
      guard scope().stopsAtCycles else { return false }
      fatalError("Observable: cycle: a derived value reads its own result, or a flatMap made it depend on itself")
    }
    (link, cursor, self.isBehindAFilter) = (puller, 0, isBehindAFilter || kind == .filter || kind == .view)
    return true
  }

  /// Goes down to the first stale input, or else computes and goes back up.
  @inline(__always)
  private func step(in scope: any Scope, next: inout Borrowed<Node>?) -> Outcome {
    var slot = cursor
    while true {
      if _slowPath(!isBehindAFilter || kind == .flatMap || kind == .computed) {
        guard mayGoOn(in: scope) else { return .mustWait }
        if newestInput > computedAt {
          if !isBehindAFilter { return .wouldChange }
          // The later inputs may be ones that it will not read this time, and whose transforms could not run.
          if kind == .computed { break }
        }
        if kind == .flatMap, slot == 1 {
          choose(in: scope)
          guard mayGoOn(in: scope) else { return .mustWait }
        }
      }
      guard slot < inputs.count else { break }
      let input = inputs[slot]
      guard !input.with({ $0.isStale }) else {
        guard input.with({ $0.enter(from: Borrowed(self), isBehindAFilter: isBehindAFilter, in: scope) }) else {
          return .mustWait
        }
        (cursor, next) = (slot, input)
        return .isCurrent
      }
      newestInput = max(newestInput, input.with { $0.changedAt })
      slot &+= 1
    }
    if _slowPath(kind == .computed), newestInput > computedAt {
      guard runBody(in: scope) else { return .mustWait }
      (changedAt, computedAt) = (newestInput, newestInput)
    }
    computeIfDue()
    (isStale, cursor, next) = (false, -1, link)
    return .isCurrent
  }

  @inline(__always)
  final func mayGoOn(in scope: any Scope) -> Bool { barrier == 0 || scope.hasReachedBarrier(of: self) }
}

extension Borrowed<Node> {
  /// Marks it and its sole output, and so on. Returns the node at which the way forks, if that had not been marked.
  @inline(__always)
  fileprivate func markLine(due: inout ContiguousArray<Borrowed<Node>>) -> Borrowed<Node>? {
    var node = self
    while !node.with({ exchange(&$0.isStale, with: true) }) {
      let kind = node.with { $0.kind }
      if kind == .view || kind == .hub || kind == .end {
        node.with { $0.pin(in: &due) }
        if kind != .view { break }
      }
      guard let output = node.with({ $0.soleOutput }) else { return node }
      node = output
    }
    return nil
  }
}

/// Where nodes are pulled: in their graph, or in one read.
protocol Scope: AnyObject {
  /// Whether meeting a node that is being pulled is a cycle. Otherwise the pull gives up.
  var stopsAtCycles: Bool { get }

  /// The node that stands for this one here.
  func resolve(_ node: Node) -> Node

  /// Appends a node that it has resolved to the inputs, and sets the barrier if that is of another moment.
  func add(input: Node, to node: Node)

  /// Leaves these of its inputs, in this order.
  func keepInputs(at slots: [Int], of node: Node)

  func hasReachedBarrier(of node: Node) -> Bool

  /// Its run has been thrown away.
  func postpone(_ node: Node)
}

/// What a graph knows of a live node.
struct Membership {
  /// How often the runner has it in hand.
  var pinCount: Int = 0
  /// Its outputs, subscriptions and waiting jobs. It leaves the graph when it has neither these nor pins.
  var userCount: Int = 0
  /// How many of its users lead to a subscriber, and not only to Observation.
  var subscriberCount: Int = 0
  /// How many of its inputs may still change. A store's own node has 1 until that finishes or is released.
  var openCount: Int = 0
  /// For each input, where the edge is among that one's outputs.
  var places: [Int] = []
  var itself: Node?
}

/// A node with a result of this type.
@usableFromInline
class ValueNode<Value>: Node, @unchecked Sendable {
  @usableFromInline @exclusivity(unchecked)
  final var value: Value?

  @inlinable
  override init(_ kind: Kind, declared: [Node] = [], order: Int = 0, compute: @escaping Computation = { _ in true }) {
    super.init(kind, declared: declared, order: order, compute: compute)
  }

  override func makeCopy() -> Node { ValueNode(kind, compute: computation) }

  override func copyResult(of other: Node) { value = unsafeDowncast(other, to: ValueNode.self).value }

  override func takeResult() -> Any? { value.take().map(CollectionOfOne.init) }

  /// For a node that is up to date.
  @inlinable @inline(__always)
  static func result(of node: Borrowed<Node>) -> Value {
    node.with { unsafeDowncast($0, to: ValueNode.self).value.unsafelyUnwrapped }
  }

  @inlinable @inline(__always)
  static func input(_ slot: Int, of node: Borrowed<Node>) -> Value {
    result(of: node.with { (slot == 0 ? $0.firstInput : slot == 1 ? $0.secondInput : nil) ?? $0.inputs[slot] })
  }

  /// For a computation: its result so far.
  @inlinable @inline(__always)
  static func last(of node: Borrowed<Node>) -> Value? { node.with { unsafeDowncast($0, to: ValueNode.self).value } }

  /// For a computation whose every result is a change. The old one goes afterwards, since its deinit may read the new.
  @inlinable @inline(__always)
  static func store(_ new: Value, in node: Borrowed<Node>) -> Bool {
    node.with { _ = exchange(&unsafeDowncast($0, to: ValueNode.self).value, with: new) }
    return true
  }
}
