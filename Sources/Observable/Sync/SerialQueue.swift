import Dispatch
import Synchronization

/// Runs *jobs* of work one at a time and in order, on the threads that bring them, with no lock held. A box, a
/// dictionary, a graph of derived values and `demand` each have one.
///
/// Whoever brings a job while none is running becomes the *runner*, and runs it at once. Anyone else leaves it in the
/// ``Backlog``, which the runner works through before it returns, unless another thread takes its place.
@usableFromInline
class SerialQueue: Backlogged, @unchecked Sendable {
  /// It also guards whatever a subclass wants changed in one step with bringing a job.
  @usableFromInline
  let lock: Lock = Lock()
  @usableFromInline @exclusivity(unchecked)
  final var runner: Borrowed<Writer>?
  @usableFromInline @exclusivity(unchecked)
  final var backlog: Backlog?
  /// Whether the runner came for a chore. It may be a background thread, which no writer waits for otherwise.
  @usableFromInline @exclusivity(unchecked)
  final var isRunnerPassing: Bool = false

  @usableFromInline
  enum Kind {
    /// Counts towards a cycle. Its writer may have to wait, or to take over as the runner.
    case write
    /// Passes a write on, which has been counted.
    case relay
    /// Whoever brings it never waits, and is relieved by the first writer that comes.
    case chore
  }

  @inlinable
  init() {}

  /// Whether a runner that has done its share leaves the rest to a background thread, and not to the next writer.
  var restsOnBackground: Bool { false }

  /// Calls `now`, or else keeps what `later` makes, which is to do the same. So only a job that waits allocates.
  @inlinable @inline(__always)
  final func runAndUnlock(_ kind: Kind, by writer: Borrowed<Writer>, now: () -> Void, later: () -> () -> Void) {
    let generation = writer.with({ $0.generation }) &+ (kind == .write ? 1 : 0)
    guard runner == nil, generation <= Nesting.limit else {
      return writer.with { enqueueAndUnlock(Job(generation: generation, run: later()), kind, by: $0) }
    }
    (runner, isRunnerPassing) = (writer, kind == .chore)
    lock.unlock()
    writer.with { $0.run(generation: generation, now) }
    lock.lock()
    guard backlog == nil else { return writer.with(runBacklogAndUnlock) }
    runner = nil
    lock.unlock()
  }

  final func runAndUnlock(_ kind: Kind, _ job: @escaping () -> Void) {
    runAndUnlock(kind, by: Writer.current, now: job, later: { job })
  }

  func holdDuringBacklog(_ object: AnyObject) {
    lock.lock()
    holdDuringJobsAndUnlock(object)
  }

  final func holdDuringJobsAndUnlock(_ object: AnyObject) {
    if runner == nil { lock.unlock() } else { runAndUnlock(.chore) { extendLifetime(object) } }
  }
}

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
    job.generation > 1 || modifyDepth > 0 || Nesting.depth > 0 || Call.current?.isCertain == true
  }

  @inlinable @inline(__always)
  func run(generation: Int, _ job: () -> Void) {
    let outer = exchange(&self.generation, with: generation)
    job()
    self.generation = outer
  }
}
