/// One link of a history of changes. The writer holds only the last link, which is empty, and each reader the first that it
/// has not read. So a change is kept for exactly as long as someone has yet to see it. Only a graph's runner touches it.
@usableFromInline
final class History<Change>: @unchecked Sendable {
  @usableFromInline @exclusivity(unchecked)
  var changes: [Change] = []
  @usableFromInline @exclusivity(unchecked)
  var next: History?

  @inlinable
  init() {}

  @inlinable
  deinit {
    while next != nil, isKnownUniquelyReferenced(&next) { next = next!.next.take() }
  }

  @inlinable
  static func append(_ changes: [Change], to last: inout History) {
    guard !isKnownUniquelyReferenced(&last) else { return }
    let new = History()
    (last.changes, last.next) = (changes, new)
    last = new
  }

  /// Moves a reader to the end. `merge` makes one change of several.
  @inlinable
  static func read(from link: inout History, merge: ([Change]) -> [Change] = { $0 }) -> [Change] {
    var (changes, linkCount): ([Change], Int) = ([], 0)
    while let next = link.next {
      if linkCount == 0 { changes = link.changes } else { changes += link.changes }
      (link, linkCount) = (next, linkCount + 1)
    }
    return linkCount > 1 ? merge(changes) : changes
  }
}

/// A node that keeps a large result, and edits it by the history of its first input.
///
/// It is pulled in each step that marks it, whoever else wants it, so that history never grows long.
@usableFromInline
final class ViewNode<Value>: ValueNode<Value>, @unchecked Sendable {
  /// Where it is in that history.
  @usableFromInline @exclusivity(unchecked)
  var bookmark: AnyObject?

  @inlinable
  init(_ kind: Kind, declared: [Node], compute: @escaping Computation) {
    super.init(kind, declared: declared, order: .max, compute: compute)
  }

  /// - Parameters:
  ///   - start: Computes from nothing, and also returns the end of the input's history.
  ///   - update: Is given where it was in that history, and returns whether it has changed the result.
  @inlinable
  static func make<Change>(
    _ kind: Kind = .view, declared: [Node], start: @escaping (Borrowed<Node>) -> (Value, History<Change>),
    update: @escaping (inout Value, inout History<Change>, Borrowed<Node>) -> Bool
  ) -> ViewNode {
    ViewNode(kind, declared: declared) { borrowed in
      borrowed.with { node in
        let node = unsafeDowncast(node, to: ViewNode.self)
        guard var value = node.value.take() else {
          let (value, link) = start(borrowed)
          (node.value, node.bookmark) = (value, link)
          return true
        }
        var link = unsafeDowncast(node.bookmark.take()!, to: History<Change>.self)
        let hasChanged = update(&value, &link, borrowed)
        (node.value, node.bookmark) = (value, link)
        return hasChanged
      }
    }
  }

  override func makeCopy() -> Node { ViewNode(kind, declared: [], compute: computation) }

  override func takeResult() -> Any? { (super.takeResult(), bookmark.take()) }

  override func attend() {
    guard isStale, value != nil, withGraph({ _ in membership.userCount > 0 }) else { return }
    if pull(in: GraphScope.forSteps) == .mustWait { withGraph { _ = $0.post(about: self, .chore) { _ in } } }
  }
}

extension ValueNode {
  /// A part of the current result. `extract` may run under the graph's lock. The caller keeps the stores alive.
  @inlinable
  final func read<Part>(_ extract: (Value) -> Part) -> Part {
    if let run = ComputedRun.current { return extract(run.read(self)) }
    return readIfKept(extract) ?? extract(freshResult)
  }

  @inlinable
  final func readIfKept<Part>(_ extract: (Value) -> Part) -> Part? {
    var part: Part?
    readKeptResult { _ in part = extract(value!) }
    return part
  }

  /// The events of a node whose result has a history: first all of it, and then what has changed.
  @inlinable
  final func events<Change, Event>(
    keeping stores: (any AnyObject & Sendable)?, backend: Backend,
    first: @escaping @Sendable (Value) -> (Event, History<Change>),
    next: @escaping @Sendable (inout History<Change>) -> Event?
  ) -> Events<Event> {
    Events { [self] sink, subscription in
      NodeSubscribers.connect(self, backend: backend, for: subscription) { listener in
        var link: History<Change>?
        return Sink { [node = Borrowed<Node>(self)] (_: Void) in
          guard listener.hasJoined else { return }
          if link == nil {
            let (event, last) = first(Self.result(of: node))
            link = last
            sink.call(event)
          } else if let event = next(&link!) {
            sink.call(event)
          }
        }
      }
      extendLifetime(stores)
    }
  }
}
