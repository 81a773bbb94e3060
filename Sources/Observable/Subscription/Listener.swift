/// A subscriber of a source that has a ``SerialQueue``. It hears nothing until it has *joined*, which takes a job. So it
/// gets no change that was in the backlog when it came, and misses none after.
///
/// Its registration is made before that job is brought, since making one may run a deinit.
@usableFromInline
final class Listener: @unchecked Sendable {
  /// Only jobs touch it.
  @usableFromInline @exclusivity(unchecked)
  var hasJoined: Bool = false
  /// The handler holds the listener, so these are released when that is.
  private var companions: [Finally] = []

  @usableFromInline
  init() {}

  func keep(_ companion: Finally) { companions.append(companion) }

  @inlinable @inline(__always)
  func guarding<Value>(_ sink: Sink<Value>) -> Sink<Value> { Sink { if self.hasJoined { sink.call($0) } } }
}

extension SerialQueue {
  /// Under the lock. If the handler is released first, the job is taken back, so none pile up behind a stuck one.
  final func post(joinOf listener: Listener, _ kind: Kind, then first: @escaping () -> Void) {
    let job = Job(
      .plain { [weak listener] in
        listener?.hasJoined = true
        first()
      })
    post(job, kind, by: Writer.current)
    listener.keep(Finally { [weak self] in _ = self.flatMap { queue in queue.lock.withLock { queue.takeBack(job) } } })
  }
}
