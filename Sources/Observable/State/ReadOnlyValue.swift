/// A value that can be read and followed, but not set: a box's own, a dictionary's for one key, or one that is derived
/// from those.
///
/// ```swift
/// let (width, height) = (ObservableValue(2), ObservableValue(3))
/// let label = ReadOnlyValue.computed { "area \(width.value * height.value)" }
/// let token = label.events.subscribe { print($0) }
/// // Prints "area 6"
/// width <~ 4
/// // Prints "area 12"
/// token.cancel()
/// ```
///
/// Every result is computed from values that its inputs all had at one moment.
///
/// It keeps its boxes alive, and they do not keep it. While it is subscribed to or tracked, one change runs each
/// transform behind it once, and all subscribers and readers share the result. Otherwise it keeps no result, costs its
/// boxes nothing, and computes on each read. Transforms run under no lock, on the thread that delivers or reads, and
/// should depend only on their arguments.
public struct ReadOnlyValue<Value: Sendable>: Sendable {
  @usableFromInline
  let node: ValueNode<Value>
  /// Keeps the stores alive, which the nodes do not.
  @usableFromInline
  let stores: (any AnyObject & Sendable)?
  /// That of the first store behind it.
  @usableFromInline
  let backend: Backend
  /// For a store's own value, whose subscribers are the store's.
  @usableFromInline
  let ownEvents: Events<Value>?

  @inlinable
  init(_ node: ValueNode<Value>, stores: (any AnyObject & Sendable)?, backend: Backend, ownEvents: Events<Value>? = nil)
  {
    (self.node, self.stores, self.backend, self.ownEvents) = (node, stores, backend, ownEvents)
  }

  /// The current value.
  ///
  /// - Complexity: O(1) while it is followed and no change is under way.
  @inlinable
  public var value: Value {
    defer { extendLifetime(stores) }
    if let run = ComputedRun.current { return run.read(node) }
    if node.isLeaf { return unsafeDowncast(node, to: LeafNode<Value>.self).latest }
    var kept: Value?
    node.readKeptResult { _ in kept = node.value }
    return kept ?? node.freshResult
  }

  /// ``value``, read so that Observation sees it.
  public var tracked: Value {
    ObservationBridge.track(node, backend: backend)
    return value
  }

  /// The current value, and then one for each change of an input.
  ///
  /// Calls come one at a time, and the last agrees with ``value``. Changes share a call only in a batch, or when they race
  /// with a `flatMap` or a computed value that is taking up another input.
  @inlinable
  public var events: Events<Value> {
    ownEvents
      ?? Events { [node, stores, backend] sink, subscription in
        NodeSubscribers.connect(node, backend: backend, for: subscription) { listener in
          Sink { [node = Borrowed<Node>(node)] (_: Void) in
            if listener.hasJoined { sink.call(ValueNode<Value>.result(of: node)) }
          }
        }
        extendLifetime(stores)
      }
  }

  /// A new stream of ``events``, which keeps every value that its consumer has not taken.
  public var values: ObserverStream<Value> { events.values() }
}

extension ReadOnlyValue: CustomStringConvertible, CustomDebugStringConvertible {
  /// The value.
  public var description: String { String(describing: value) }

  /// Who is subscribed to it, or to a value that is derived from it: each one's owner's type, delivery and backlog.
  public var debugDescription: String { SubscriberRow.describe(self, node.describeSubscribers()) }
}

/// Keeps the stores of several values alive.
@usableFromInline
final class Stores: @unchecked Sendable {
  /// It changes only in `deinit`.
  private var parts: [(any AnyObject & Sendable)?]?

  @usableFromInline
  init(_ parts: [(any AnyObject & Sendable)?]) { self.parts = parts }

  deinit { Teardown.release(&parts) }
}
