import Synchronization

/// A value that can be read and followed, but not set: a box's own, a dictionary's for one key, or one that is derived
/// from those.
///
/// ```swift
/// let (width, height) = (ObservableValue(2), ObservableValue(3))
/// let label = width.combined(with: height) { $0 * $1 }.map { "area \($0)" }
/// let token = label.events.subscribe { print($0) }
/// // Prints "area 6"
/// width <~ 4
/// // Prints "area 12"
/// token.cancel()
/// ```
///
/// It keeps its boxes alive, and they do not keep it. While it is subscribed to or tracked, one change runs each
/// transform behind it once, and all subscribers and readers share the result. Otherwise it keeps no result, costs its
/// boxes nothing, and computes on each read. Transforms run under no lock, on the thread that delivers or reads, and
/// should depend only on their arguments.
public struct ReadOnlyValue<Value: Sendable>: Sendable {
  @usableFromInline
  let formula: Formula
  /// Keeps the sources alive.
  @usableFromInline
  let sources: (any AnyObject & Sendable)?
  /// For a source with a few maps after it, a read that needs no cells.
  @usableFromInline
  let shortcut: (read: @Sendable () -> Value, length: Int)?
  /// For a source's own value, whose subscribers are the source's.
  @usableFromInline
  let ownEvents: Events<Value>?

  @inlinable
  init(
    _ formula: Formula, sources: (any AnyObject & Sendable)?,
    shortcut: (read: @Sendable () -> Value, length: Int)? = nil, ownEvents: Events<Value>? = nil
  ) {
    (self.formula, self.sources, self.shortcut, self.ownEvents) = (formula, sources, shortcut, ownEvents)
  }

  /// The current value. It sees each box behind it at one moment.
  public var value: Value {
    defer { extendLifetime(sources) }
    guard let shortcut, shortcut.length == 0 || !formula.isLive.load(ordering: .relaxed) else {
      return Reading.value(of: formula, as: Value.self)
    }
    let nested = NestedCall()
    defer { nested.end() }
    return shortcut.read()
  }

  /// ``value``, read so that Observation sees it.
  public var tracked: Value {
    Tracker.track(formula, sources: sources)
    return value
  }

  /// The current value, and then one for each change of a box behind it.
  ///
  /// Calls come one at a time, and the last agrees with ``value``. None mixes one box's old and new value.
  @inlinable
  public var events: Events<Value> {
    ownEvents
      ?? Events { [formula, sources] sink, subscription in
        Outlet.connect(formula, sources: sources, for: subscription) { listener, cell in
          Sink { [cell = ValueCell<Value>.borrow(cell)] (_: Void) in
            if listener.hasJoined { sink.call(cell.result()) }
          }
        }
      }
  }

  /// A new stream of ``events``, which keeps every value that its consumer has not taken.
  public var values: ObserverStream<Value> { events.values() }
}

/// Keeps the sources of several values alive.
@usableFromInline
final class Sources: @unchecked Sendable {
  /// It changes only in `deinit`.
  private var parts: [(any AnyObject & Sendable)?]?

  @usableFromInline
  init(_ parts: [(any AnyObject & Sendable)?]) { self.parts = parts }

  deinit { Teardown.release(&parts) }
}
