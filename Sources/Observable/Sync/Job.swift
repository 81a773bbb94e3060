import Dispatch
import Synchronization

/// A job that waits.
@usableFromInline
struct Job {
  private static let count: Atomic<Int> = Atomic(0)

  /// Rises through the whole process, so that two backlogs can be merged with each cause before its effects.
  let number: Int
  let generation: Int
  let run: () -> Void

  @usableFromInline
  init(number: Int = nextNumber(), generation: Int, run: @escaping () -> Void) {
    (self.number, self.generation, self.run) = (number, generation, run)
  }

  @usableFromInline
  static func nextNumber() -> Int { count.add(1, ordering: .relaxed).newValue }
}

/// What one thread is doing with serial queues.
@usableFromInline
final class Writer: @unchecked Sendable {
  private static let local: ThreadLocal<Writer> = ThreadLocal { Writer() }

  @usableFromInline
  static var current: Borrowed<Writer> { local.with(Borrowed.init) }

  /// How many writes led to the job that this thread is running, or 0 if it is running none.
  @usableFromInline @exclusivity(unchecked)
  var generation: Int = 0
  /// How many `modify` closures are running.
  @usableFromInline @exclusivity(unchecked)
  var modifyDepth: Int = 0
  /// It has added to a full backlog of its own, which it should get back to.
  @exclusivity(unchecked) var isBehind: Bool = false
  let isWaiting: Atomic<Bool> = Atomic(false)
  let bell: DispatchSemaphore = DispatchSemaphore(value: 0)

  /// Whether a runner might be waiting for this thread, which brings that job, in a way that the library cannot see.
  func isInsideCallback(bringing job: Job) -> Bool {
    job.generation > 1 || modifyDepth > 0 || Nesting.depth > 0 || HandlerTask.currentHandler != nil
  }

  @inlinable @inline(__always)
  func run(generation: Int, _ job: () -> Void) {
    let outer = exchange(&self.generation, with: generation)
    job()
    self.generation = outer
  }
}
