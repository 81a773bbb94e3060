import Dispatch
import Synchronization

/// Runs *jobs* of work one at a time and in order, on the threads that bring them, with no lock held. A box, a
/// dictionary, a graph of derived values, `demand` and an operator with state each have one.
///
/// Whoever brings a job while none is running becomes the *runner*, and runs it at once. Anyone else leaves it in the
/// ``Backlog``, which the runner works through before it returns, unless another thread takes its place.
@usableFromInline
class SerialQueue: @unchecked Sendable {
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

  /// Who takes over from a runner that has done its share.
  @usableFromInline
  enum Relief {
    case nextWriter, backgroundThread
  }

  @usableFromInline
  let relief: Relief

  @inlinable
  init(relief: Relief = .nextWriter) { self.relief = relief }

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

  /// Opens when the jobs that have been brought so far have run. Absent if they have.
  final var latch: Latch? {
    lock.lock()
    return latchAndUnlock()
  }

  final func latchAndUnlock() -> Latch? {
    guard runner != nil else {
      lock.unlock()
      return nil
    }
    let latch = Latch()
    runAndUnlock(.chore) { latch.open() }
    return latch
  }

  /// It does not keep the queue alive.
  @usableFromInline
  final var stage: Latch.Stage { { [weak self] in self?.latch } }
}

/// What happens when a job is brought while another is running.
///
/// Its writer normally returns at once. It waits in two cases: the backlog is full, or the runner has done its share and
/// has asked for relief. The runner hands its job to a writer that waits, so that no thread serves the others for long,
/// and yet every job has run once all writers have returned.
///
/// Nothing records who waits for whom. A writer always waits at a full backlog, whatever the runner is doing, so nothing
/// lets it past the bound but the time limit. Boxes that write to each other still do not wait for each other, because
/// writes from a job have twice the room, and those from outside stop first.
extension SerialQueue {
  /// It exists only while there is one. The lock guards it. Times are in nanoseconds.
  @usableFromInline
  final class Backlog {
    fileprivate static var limit: Int { 1024 }

    fileprivate var jobs: Fifo<Job> = Fifo()
    /// Each goes on when there are no more jobs than `goesOnAt`.
    fileprivate var waiters: [(writer: Writer, goesOnAt: Int)] = []
    fileprivate var wantsRelief: Bool = false
    fileprivate var endedCount: Int = 0
    /// How many more jobs the runner has run than it has added.
    fileprivate var credit: Int = 0
    fileprivate var longestJob: UInt64 = 0
    /// How long it may grow while the present job is stuck, before callbacks that write have to wait again.
    fileprivate var allowance: Int = 0

    /// The limit on a wait. It is enough for any job so far, and rises as a stuck one lets the backlog grow.
    fileprivate var patience: DispatchTimeInterval {
      .nanoseconds(Int(clamping: longestJob * 2 + 25_000_000 * UInt64(max(jobs.count / Self.limit, 1))))
    }

    fileprivate func wakeThoseWithRoom() {
      waiters.removeAll { writer, goesOnAt in
        if jobs.count <= goesOnAt { writer.bell.signal() }
        return jobs.count <= goesOnAt
      }
    }
  }

  @usableFromInline
  final func enqueueAndUnlock(_ job: Job, _ kind: Kind, by writer: Writer) {
    let backlog = backlog ?? Backlog()
    let isRunner = runner == Borrowed(writer)
    // Callbacks that each write more than once would fill the memory long before they reached the limit. Other threads
    // wait, so they do not come near the second.
    if job.generation > Nesting.limit || (isRunner && job.generation > 8 && backlog.jobs.count > 1 << 20) {
      fatalError(
        "Observable: notification cycle: handlers keep writing or sending, each time causing the next call")
    }
    self.backlog = backlog
    backlog.jobs.append(job)
    let bound = Backlog.limit * (job.generation > 1 ? 2 : 1)
    let (isOver, isPatient) = (backlog.jobs.count > bound, { !writer.isInsideCallback(bringing: job) })
    if isRunner {
      backlog.credit -= 1
      writer.isBehind = writer.isBehind || isOver
    } else if kind != .chore, isOver, backlog.jobs.count > backlog.allowance || isPatient() {
      wait(in: backlog, untilDownTo: bound - Backlog.limit / 2, hasLimit: !isPatient(), as: writer)
    } else if kind != .chore, backlog.wantsRelief || isRunnerPassing {
      wait(in: backlog, untilDownTo: 0, hasLimit: true, as: writer)
    }
    if !isRunner, runner == Borrowed(writer) { runBacklogAndUnlock(by: writer) } else { lock.unlock() }
  }

  /// Only a writer outside any callback waits without a limit, and only for room.
  private func wait(in backlog: Backlog, untilDownTo count: Int, hasLimit: Bool, as writer: Writer) {
    let (isForRoom, endedCount) = (count > 0, backlog.endedCount)
    // Of two runners that would relieve each other, at least one sees that the other waits, and leaves it.
    writer.isWaiting.store(true, ordering: .sequentiallyConsistent)
    defer { writer.isWaiting.store(false, ordering: .relaxed) }
    guard isForRoom || !runner!.with({ $0.isWaiting.load(ordering: .sequentiallyConsistent) }) else { return }
    let end: DispatchTime = hasLimit ? .now() + backlog.patience : .distantFuture
    backlog.wantsRelief = false
    backlog.waiters.append((writer, count))
    lock.unlock()
    let isLate = writer.bell.wait(timeout: end) == .timedOut
    lock.lock()
    guard isLate else { return }
    // We timed out just as another thread woke us. Consume its signal, or our next wait would return at once.
    guard let place = backlog.waiters.firstIndex(where: { $0.writer === writer }) else { return writer.bell.wait() }
    backlog.waiters.remove(at: place)
    // The job may be waiting for this very callback, which must then be able to get on.
    if isForRoom, backlog.endedCount == endedCount { backlog.allowance = backlog.jobs.count + 256 }
  }

  @usableFromInline
  final func runBacklogAndUnlock(by writer: Writer) {
    var now = uptime()
    let end = now + (relief == .backgroundThread ? 50_000_000 : 2_000_000)
    backlog?.credit = 0
    if isRunnerPassing, let backlog, !backlog.waiters.isEmpty, handOver(backlog) { return lock.unlock() }
    while let backlog, !backlog.jobs.isEmpty {
      unlockAndRunFirst(of: backlog, by: writer)
      let start = exchange(&now, with: uptime())
      lock.lock()
      (backlog.endedCount, backlog.credit) = (backlog.endedCount + 1, backlog.credit + 1)
      (backlog.longestJob, backlog.allowance) = (max(backlog.longestJob, now - start), 0)
      // A long backlog is handed over only by a runner that has shortened it, or handing over would let it grow.
      let mayLeave = !backlog.jobs.isEmpty && (backlog.jobs.count <= Backlog.limit || backlog.credit > 0)
      if exchange(&writer.isBehind, with: false) || now > end || (isRunnerPassing && relief == .nextWriter), mayLeave,
        handOver(backlog)
      {
        return lock.unlock()
      }
      backlog.wakeThoseWithRoom()
    }
    backlog?.wakeThoseWithRoom()
    (backlog, runner) = (nil, nil)
    lock.unlock()
  }

  private func handOver(_ backlog: Backlog) -> Bool {
    if relief == .backgroundThread {
      runner = Borrowed(Self.standIn)
      DispatchQueue.global().async {
        self.lock.lock()
        self.runner = Writer.current
        Writer.current.with(self.runBacklogAndUnlock)
      }
      return true
    }
    backlog.wantsRelief = backlog.waiters.isEmpty
    guard !backlog.waiters.isEmpty else { return false }
    let heir = backlog.waiters.removeFirst().writer
    (runner, isRunnerPassing) = (Borrowed(heir), false)
    heir.bell.signal()
    return true
  }

  /// Under both locks. The other's writers that wait go on.
  final func takeBacklog(of other: SerialQueue, adding job: Job) {
    let (own, theirs) = (backlog ?? Backlog(), other === self ? nil : other.backlog.take())
    let jobs = own.jobs.all + (theirs?.jobs.all ?? []) + [job]
    (backlog, own.jobs) = (own, Fifo())
    for job in jobs.sorted(by: { $0.number < $1.number }) { own.jobs.append(job) }
    theirs?.jobs = Fifo()
    theirs?.wakeThoseWithRoom()
  }

  /// The runner, until a background thread has come.
  private static let standIn: Writer = Writer()

  /// The job goes with this call, so that an old value's deinit runs with the lock free.
  @inline(never)
  private func unlockAndRunFirst(of backlog: Backlog, by writer: Writer) {
    let job = backlog.jobs.popFirst()!
    lock.unlock()
    writer.run(generation: job.generation, job.run)
  }
}
