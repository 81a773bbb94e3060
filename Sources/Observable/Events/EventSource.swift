/// What an ``Events`` listens to: a source, or an operator on one.
@usableFromInline
protocol EventSource<Event>: Sendable {
  associatedtype Event: Sendable

  var origin: Origin { get }

  /// Makes the feeders for one subscription. Every call makes new state for the operators.
  func connect(_ sink: Sink<Event>, _ wiring: inout Wiring)

  /// Whether a handler can lie in the source's table itself, with nothing between.
  var isDirect: Bool { get }

  /// Whether it has no operators, so that cancelling its feeders is enough to stop a handler.
  var isBare: Bool { get }

  /// For a direct source.
  func add(_ entry: Entry<Event>) -> Handle
}

extension EventSource {
  @inlinable
  var isDirect: Bool { false }

  @inlinable
  var isBare: Bool { false }

  @usableFromInline
  func add(_ entry: Entry<Event>) -> Handle { preconditionFailure("Not a direct source") }
}

/// A source that is made of closures.
@usableFromInline
struct ClosureSource<Value: Sendable>: EventSource {
  @usableFromInline
  let isBare: Bool
  private let makeOrigin: @Sendable () -> Origin
  private let connection: @Sendable (Sink<Value>, inout Wiring) -> Void

  @usableFromInline
  init(
    _ origin: @autoclosure @escaping @Sendable () -> Origin, isBare: Bool = true,
    connect: @escaping @Sendable (Sink<Value>, inout Wiring) -> Void
  ) {
    (makeOrigin, self.isBare, connection) = (origin, isBare, connect)
  }

  @usableFromInline
  var origin: Origin { makeOrigin() }

  @usableFromInline
  func connect(_ sink: Sink<Value>, _ wiring: inout Wiring) { connection(sink, &wiring) }
}

/// Two sources as one. Merging many one by one makes a deep tree of these, so nothing here recurses.
final class MergedSource<Value: Sendable>: EventSource, @unchecked Sendable {
  /// It changes only in `deinit`.
  private var halves: (first: any EventSource<Value>, second: any EventSource<Value>)?

  init(_ first: any EventSource<Value>, _ second: any EventSource<Value>) { halves = (first, second) }

  deinit { Teardown.release(&halves) }

  private var leaves: [any EventSource<Value>] {
    var (leaves, unvisited): ([any EventSource<Value>], [any EventSource<Value>]) = ([], [self])
    while let source = unvisited.popLast() {
      if let halves = (source as? MergedSource)?.halves {
        unvisited += [halves.second, halves.first]
      } else {
        leaves.append(source)
      }
    }
    return leaves
  }

  var origin: Origin {
    let origins = leaves.map { $0.origin }
    return Origin(traits: origins.reduce([]) { $0.union($1.traits) }) { origins.flatMap { $0.sources() } }
  }

  func connect(_ sink: Sink<Value>, _ wiring: inout Wiring) { for leaf in leaves { leaf.connect(sink, &wiring) } }
}
