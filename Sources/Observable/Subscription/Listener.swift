/// A subscriber of a source that has a ``SerialQueue``. It hears nothing until it has *joined*, which takes a job. So it
/// gets no change that was in the backlog when it came, and misses none after.
///
/// Its registration is made before that job is brought, since making one may run a deinit.
@usableFromInline
final class Listener: @unchecked Sendable {
  /// Only jobs touch it.
  @usableFromInline @exclusivity(unchecked)
  var hasJoined: Bool = false
  private let companion: Finally?

  /// The handler holds the listener, so the companion is released when that is.
  init(keeping companion: Finally? = nil) { self.companion = companion }

  @inlinable @inline(__always)
  func guarding<Value>(_ sink: Sink<Value>) -> Sink<Value> { Sink { if self.hasJoined { sink.call($0) } } }
}
