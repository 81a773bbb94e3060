/// What an ``Events`` listens to: a source, or an operator on one.
@usableFromInline
protocol EventSource<Event>: Sendable {
  associatedtype Event: Sendable

  /// Makes the registrations of one subscription. Every call makes new state for the operators.
  func connect(_ sink: Sink<Event>, for subscription: Subscription)

  /// Puts a handler into the source's table by itself, if nothing has to stand between them.
  func addAlone(_ entry: Entry<Event>) -> Handle?
}

extension EventSource {
  @inlinable
  func addAlone(_ entry: Entry<Event>) -> Handle? { nil }
}

/// A source that is made of a closure.
@usableFromInline
struct ClosureSource<Value: Sendable>: EventSource {
  private let connection: @Sendable (Sink<Value>, Subscription) -> Void

  @usableFromInline
  init(_ connect: @escaping @Sendable (Sink<Value>, Subscription) -> Void) { connection = connect }

  @usableFromInline
  func connect(_ sink: Sink<Value>, for subscription: Subscription) { connection(sink, subscription) }
}

/// Two sources as one. Merging many one by one makes a deep tree of these, so nothing here recurses.
final class MergedSource<Value: Sendable>: EventSource, @unchecked Sendable {
  /// It changes only in `deinit`.
  private var halves: (first: any EventSource<Value>, second: any EventSource<Value>)?

  init(_ first: any EventSource<Value>, _ second: any EventSource<Value>) { halves = (first, second) }

  deinit { Teardown.release(&halves) }

  func connect(_ sink: Sink<Value>, for subscription: Subscription) {
    var unvisited: [any EventSource<Value>] = [self]
    while let source = unvisited.popLast() {
      if let halves = (source as? MergedSource)?.halves {
        unvisited += [halves.second, halves.first]
      } else {
        subscription.willConnectToAnotherSource()
        source.connect(sink, for: subscription)
      }
    }
  }
}
