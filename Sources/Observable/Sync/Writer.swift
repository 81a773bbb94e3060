import Dispatch
import Synchronization

/// What one thread is doing with serial queues.
@usableFromInline
final class Writer: @unchecked Sendable {
  /// A call of a class's static member would fetch the class first.
  @inlinable @inline(__always)
  static var current: Borrowed<Writer> { currentWriter() }

  /// That of the job that this thread is running, or 0.
  @usableFromInline @exclusivity(unchecked)
  var generation: Int = 0
  /// How many jobs it is inside.
  @usableFromInline @exclusivity(unchecked)
  var jobDepth: Int = 0
  /// How many `modify` closures are running. No queue of a store or a graph runs inside one.
  @usableFromInline @exclusivity(unchecked)
  var modifyDepth: Int = 0
  /// How many changes in place have begun here and not ended. One that suspends may end on another thread.
  let inPlaceCount: Atomic<Int> = Atomic(0)
  @usableFromInline @exclusivity(unchecked)
  var batch: Batch?
  /// The queues that it has yet to settle.
  @usableFromInline @exclusivity(unchecked)
  var unsettled: ContiguousArray<(queue: SerialQueue, kind: SerialQueue.Kind)> = []
  /// It has added to a full backlog of its own, which it should get back to.
  @exclusivity(unchecked) var isBehind: Bool = false
  /// It was made the runner while it waited. The lock of that queue guards this.
  @exclusivity(unchecked) var isHeir: Bool = false
  let isWaiting: Atomic<Bool> = Atomic(false)
  let bell: DispatchSemaphore = DispatchSemaphore(value: 0)

  /// Whether a runner might be waiting for this thread, in a way that the library cannot see.
  var isInsideAHandler: Bool {
    jobDepth > 0 || inPlaceCount.load(ordering: .relaxed) > 0 || Nesting.depth > 0 || HandlerTask.currentHandler != nil
  }

  @inlinable @inline(__always)
  func run(generation: Int, _ work: () -> Void) {
    let outer = exchange(&self.generation, with: generation)
    jobDepth &+= 1
    work()
    jobDepth &-= 1
    self.generation = outer
  }

  func settleLater(_ queue: SerialQueue, _ kind: SerialQueue.Kind) { unsettled.append((queue, kind)) }

  /// Settles the queues from that place in its list on, and those that this adds. Inside a `modify` it leaves them all.
  @inlinable @inline(__always)
  func settle(from start: Int) {
    if _slowPath(unsettled.count > start), modifyDepth == 0 { settleSlowly(from: start) }
  }

  @usableFromInline
  func settleSlowly(from start: Int) {
    while unsettled.count > start {
      let queues = Array(unsettled[start...])
      unsettled.removeLast(queues.count)
      for (queue, kind) in queues { queue.lockCurrent().settleAndUnlock(kind, by: Borrowed(self)) }
    }
    if start == 0, unsettled.capacity > 64 { unsettled = [] }
  }
}

private let writers: ThreadLocal<Writer> = ThreadLocal { Writer() }

@usableFromInline
func currentWriter() -> Borrowed<Writer> { writers.with(Borrowed.init) }
