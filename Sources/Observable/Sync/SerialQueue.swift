import Dispatch
import Synchronization

/// Runs jobs one at a time and in order, on the threads that bring them, with no lock held. A box, a dictionary, a graph of
/// derived values, `demand` and an operator with state each have one.
///
/// Whoever brings a job to an idle queue becomes the *runner*, and runs it at once. Anyone else *posts* it to the backlog,
/// which never waits, and then *settles* the queue: runs it if nobody does, and otherwise waits in two cases. Either the
/// backlog is full, or the runner has done its share and has asked for relief. The runner hands over to a writer that
/// waits, so that no thread serves the others for long, and yet every job has run once all writers have returned.
///
/// Nothing records who waits for whom. A writer always waits at a full backlog, whatever the runner is doing, so nothing
/// lets it past the bound but the time limit. Boxes that write to each other still do not wait for each other, because
/// writes from a job have twice the room, and those from outside stop first.
@usableFromInline
class SerialQueue: @unchecked Sendable {
  @usableFromInline
  enum Kind {
    /// Counts towards a cycle. Its writer may have to wait, or to take over as the runner.
    case write
    /// The same, but for counting.
    case relay
    /// Counts, but never waits: a subscriber's first call.
    case join
    /// Never waits, and is relieved by the first writer that comes. A background thread may bring it, for which no writer
    /// would wait otherwise.
    case chore

    @inlinable @inline(__always)
    var generations: Int { self == .write || self == .join ? 1 : 0 }
  }

  /// Who takes over from a runner that has done its share.
  @usableFromInline
  enum Relief {
    case nextWriter, backgroundThread
  }

  /// It also guards whatever a subclass wants changed in one step with bringing a job.
  @usableFromInline
  let lock: Lock = Lock()
  @usableFromInline @exclusivity(unchecked)
  final var runner: Borrowed<Writer>?
  @usableFromInline @exclusivity(unchecked)
  final var backlog: Backlog?
  @usableFromInline @exclusivity(unchecked)
  final var isRunnerOnAChore: Bool = false
  @usableFromInline
  let relief: Relief
  /// The queue that it was merged into.
  @usableFromInline
  let successor: LazyReference<SerialQueue> = LazyReference()

  @inlinable
  init(relief: Relief = .nextWriter) { self.relief = relief }

  @inlinable @inline(__always)
  final var isIdle: Bool { runner == nil && backlog == nil }

  /// Locks this queue or, after a merge, the one that stands for it.
  @inlinable @inline(__always)
  final func lockCurrent() -> SerialQueue {
    lock.lock()
    return _fastPath(!successor.isMade) ? self : relockSuccessor()
  }

  @usableFromInline
  final func relockSuccessor() -> SerialQueue {
    lock.unlock()
    return successor.value!.lockCurrent()
  }

  @inline(__always)
  final func tryLockIfCurrent() -> Bool {
    guard lock.tryLock() else { return false }
    if _fastPath(!successor.isMade) { return true }
    lock.unlock()
    return false
  }

  // MARK: Bringing a job

  /// Calls `now`, or else posts what `later` makes, which is to do the same. So only a job that waits allocates.
  @inlinable @inline(__always)
  final func runAndUnlock(_ kind: Kind, by writer: Borrowed<Writer>, now: () -> Void, later: () -> () -> Void) {
    let generation = writer.with({ $0.generation }) &+ kind.generations
    guard isIdle, generation <= Nesting.limit else { return postAndSettle(later(), kind, by: writer) }
    (runner, isRunnerOnAChore) = (writer, kind == .chore)
    lock.unlock()
    writer.with { $0.run(generation: generation, now) }
    lock.lock()
    finishAndUnlock(by: writer)
  }

  final func runAndUnlock(_ kind: Kind, _ work: @escaping () -> Void) {
    runAndUnlock(kind, by: Writer.current, now: work, later: { work })
  }

  @usableFromInline
  final func postAndSettle(_ work: @escaping () -> Void, _ kind: Kind, by writer: Borrowed<Writer>) {
    post(Job(.plain(work)), kind, by: writer)
    settleAndUnlock(kind, by: writer)
  }

  /// Under the lock. Unless the queue is busy, the caller must settle it.
  final func post(_ job: Job, _ kind: Kind, by writer: Borrowed<Writer>) {
    let backlog = backlog ?? Backlog()
    job.generation = writer.with({ $0.generation }) + kind.generations
    // Handlers that each write more than once would fill the memory long before they reached the limit. Other threads
    // wait, so they do not come near the second.
    if job.generation > Nesting.limit || (job.generation > 8 && backlog.jobs.count > 1 << 20 && isRun(by: writer)) {
      fatalError("Observable: notification cycle: handlers keep writing or sending, each time causing the next call")
    }
    self.backlog = backlog
    backlog.jobs.append(job)
    if isRun(by: writer) { backlog.credit -= 1 }
  }

  /// Under the lock. Returns what the job would have done, unless it has begun, to be released after the lock.
  final func takeBack(_ job: Job) -> Job.Work? {
    guard let work = job.work.take() else { return nil }
    backlog?.didLoseAJob()
    return work
  }

  /// Opens when the jobs that have been brought so far have run. Absent if they have.
  final var latch: Latch? {
    lock.withLock {
      guard !isIdle else { return nil }
      let latch = Latch()
      post(Job(.plain { latch.open() }), .chore, by: Writer.current)
      return latch
    }
  }

  /// It does not keep the queue alive.
  @usableFromInline
  final var stage: Latch.Stage { { [weak self] in self?.latch } }

  // MARK: Settling

  final func isRun(by writer: Borrowed<Writer>) -> Bool {
    runner == writer || backlog?.otherRunners.contains(writer) == true
  }

  final func settleAndUnlock(_ kind: Kind, by writer: Borrowed<Writer>) {
    guard let backlog else { return lock.unlock() }
    let bound = Backlog.limit * (writer.with({ $0.generation }) > 0 ? 2 : 1)
    let (isOver, mayWait) = (backlog.jobs.count > bound, kind == .write || kind == .relay)
    if runner == nil, backlog.isReady || backlog.jobs.isEmpty {
      (runner, isRunnerOnAChore) = (writer, kind == .chore)
      return runBacklogAndUnlock(by: writer)
    }
    if isRun(by: writer) || backlog.jobs.first?.holder == writer.with(ObjectIdentifier.init) {
      writer.with { $0.isBehind = $0.isBehind || isOver }
    } else if mayWait, isOver {
      // Whoever is in the way might be waiting for this thread.
      let hasLimit = writer.with(\.isInsideAHandler) || backlog.jobs.first!.awaitsItsBatch
      if !hasLimit || backlog.jobs.count > backlog.allowance {
        return waitAndUnlock(in: backlog, untilDownTo: bound - Backlog.limit / 2, hasLimit: hasLimit, as: writer)
      }
    } else if mayWait, runner != nil, backlog.wantsRelief || isRunnerOnAChore {
      return waitAndUnlock(in: backlog, untilDownTo: 0, hasLimit: true, as: writer)
    }
    lock.unlock()
  }

  private func waitAndUnlock(in backlog: Backlog, untilDownTo count: Int, hasLimit: Bool, as borrowed: Borrowed<Writer>)
  {
    let (writer, isForRoom, endedCount) = (borrowed.with { $0 }, count > 0, backlog.endedCount)
    // Of two runners that would relieve each other, at least one sees that the other waits, and leaves it.
    writer.isWaiting.store(true, ordering: .sequentiallyConsistent)
    if isForRoom || !runner!.with({ $0.isWaiting.load(ordering: .sequentiallyConsistent) }) {
      let end: DispatchTime = hasLimit ? .now() + backlog.patience : .distantFuture
      backlog.wantsRelief = false
      backlog.waiters.append((writer, count))
      lock.unlock()
      let isLate = writer.bell.wait(timeout: end) == .timedOut
      lock.lock()
      if isLate, let place = backlog.waiters.firstIndex(where: { $0.writer === writer }) {
        backlog.waiters.remove(at: place)
        // The job may be waiting for this very handler, which must then be able to get on.
        if isForRoom, backlog.endedCount == endedCount { backlog.allowance = backlog.jobs.count + 256 }
      } else if isLate {
        // We timed out just as another thread woke us. Consume its signal, or our next wait would return at once.
        writer.bell.wait()
      }
    }
    writer.isWaiting.store(false, ordering: .relaxed)
    let isHeir = exchange(&writer.isHeir, with: false)
    lock.unlock()
    if isHeir { lockCurrent().runBacklogAndUnlock(by: borrowed) }
  }

  // MARK: Running

  /// For the runner, after its own job.
  @inlinable @inline(__always)
  final func finishAndUnlock(by writer: Borrowed<Writer>) {
    guard backlog == nil else { return runBacklogAndUnlock(by: writer) }
    runner = nil
    lock.unlock()
  }

  @usableFromInline
  final func runBacklogAndUnlock(by writer: Borrowed<Writer>) {
    var (queue, now) = (self, uptime())
    let end = now + (relief == .backgroundThread ? 50_000_000 : 2_000_000)
    backlog?.credit = 0
    if isRunnerOnAChore, let backlog, !backlog.waiters.isEmpty, backlog.isReady, handOver(backlog) {
      return lock.unlock()
    }
    while queue.backlog?.isReady == true {
      queue = queue.runFirstJob(by: writer)
      let (backlog, start) = (queue.backlog!, exchange(&now, with: uptime()))
      (backlog.endedCount, backlog.credit) = (backlog.endedCount + 1, backlog.credit + 1)
      (backlog.longestJob, backlog.allowance) = (max(backlog.longestJob, now - start), 0)
      // A long backlog is handed over only by a runner that has shortened it, or handing over would let it grow.
      let mayLeave = backlog.isReady && (backlog.jobs.count <= Backlog.limit || backlog.credit > 0)
      let isBehind = writer.with { exchange(&$0.isBehind, with: false) }
      if isBehind || now > end || (queue.isRunnerOnAChore && relief == .nextWriter), mayLeave, queue.handOver(backlog) {
        return queue.lock.unlock()
      }
      backlog.wakeWaiters()
    }
    queue.leave(writer)
    queue.lock.unlock()
  }

  /// Under the lock. If jobs are left that may start, the caller must settle the queue.
  @usableFromInline
  final func leave(_ writer: Borrowed<Writer>) {
    if runner != writer {
      _ = backlog!.otherRunners.firstIndex(of: writer).map { backlog!.otherRunners.remove(at: $0) }
    } else {
      runner = backlog?.otherRunners.popLast()
    }
    guard runner == nil, let backlog else { return }
    backlog.wakeWaiters(needsNoRelief: true)
    if backlog.jobs.isEmpty { self.backlog = nil }
  }

  /// The job goes inside `run`, so that an old value's deinit counts as a handler, and runs with the lock free.
  @inline(never)
  private func runFirstJob(by writer: Borrowed<Writer>) -> SerialQueue {
    var job = Optional(backlog!.removeFirst())
    writer.with {
      $0.run(generation: job!.generation) {
        switch job!.work.take()! {
        case .plain(let work):
          lock.unlock()
          work()
        case .locked(let work):
          work(self)
        }
        job = nil
      }
    }
    return lockCurrent()
  }

  private func handOver(_ backlog: Backlog) -> Bool {
    if relief == .backgroundThread {
      runner = Borrowed(Self.standIn)
      DispatchQueue.global().async {
        self.lock.lock()
        self.runner = Writer.current
        self.runBacklogAndUnlock(by: Writer.current)
      }
      return true
    }
    backlog.wantsRelief = backlog.waiters.isEmpty
    guard !backlog.waiters.isEmpty else { return false }
    let heir = backlog.waiters.removeFirst().writer
    (runner, isRunnerOnAChore, heir.isHeir) = (Borrowed(heir), false, true)
    heir.bell.signal()
    return true
  }

  /// The runner, until a background thread has come.
  private static let standIn: Writer = Writer()

  // MARK: Merging and splitting

  /// Under both locks. The jobs of both run here from now on, by their stamps, once all runners but one have left.
  final func absorb(_ other: SerialQueue) {
    _ = other.successor.value { self }
    guard !other.isIdle else { return }
    let (own, theirs) = (backlog ?? Backlog(), other.backlog.take() ?? Backlog())
    own.otherRunners += theirs.otherRunners + [other.runner, runner].compactMap { $0 }
    (backlog, runner) = (own, own.otherRunners.popLast())
    if !theirs.jobs.isEmpty { own.replaceJobs(with: (own.jobs.all + theirs.jobs.all).sorted { $0.stamp < $1.stamp }) }
    theirs.replaceJobs(with: [])
  }

  /// Under both locks, for a new queue. The caller must settle both.
  final func moveJobs(to other: SerialQueue, where isMoving: (Job) -> Bool) {
    guard let backlog, backlog.jobs.all.contains(where: isMoving) else { return }
    other.backlog = Backlog()
    other.backlog!.replaceJobs(with: backlog.jobs.all.filter(isMoving))
    backlog.replaceJobs(with: backlog.jobs.all.filter { !isMoving($0) })
    // Those who wait may have been waiting for the other's jobs.
    for (writer, _) in exchange(&backlog.waiters, with: []) { writer.bell.signal() }
  }
}

/// The jobs that wait in a ``SerialQueue``, and who waits for them. It exists only while there are any, or a runner has seen
/// some. The queue's lock guards it. Times are in nanoseconds.
@usableFromInline
final class Backlog {
  fileprivate static var limit: Int { 1024 }

  /// The first has not been taken back.
  @exclusivity(unchecked) fileprivate(set) var jobs: Fifo<Job> = Fifo()
  /// Those that were running queues which have been merged with this one. No job starts until they have left.
  @exclusivity(unchecked) fileprivate(set) var otherRunners: [Borrowed<Writer>] = []
  /// Each goes on when there are no more jobs than `goesOnAt`.
  @exclusivity(unchecked) fileprivate var waiters: [(writer: Writer, goesOnAt: Int)] = []
  @exclusivity(unchecked) fileprivate var wantsRelief: Bool = false
  @exclusivity(unchecked) fileprivate var endedCount: Int = 0
  @exclusivity(unchecked) private var takenBackCount: Int = 0
  /// How many more jobs the runner has run than it has added.
  @exclusivity(unchecked) fileprivate var credit: Int = 0
  @exclusivity(unchecked) fileprivate var longestJob: UInt64 = 0
  /// How long it may grow while the present job is stuck, before handlers that write have to wait again.
  @exclusivity(unchecked) fileprivate var allowance: Int = 0

  /// Whether the first job may start.
  fileprivate var isReady: Bool { otherRunners.isEmpty && jobs.first.map { !$0.isHeld && !$0.awaitsItsBatch } == true }

  /// The limit on a wait. It is enough for any job so far, and rises as a stuck one lets the backlog grow.
  fileprivate var patience: DispatchTimeInterval {
    .nanoseconds(Int(clamping: longestJob * 2 + 25_000_000 * UInt64(max(jobs.count / Self.limit, 1))))
  }

  func removeFirst() -> Job {
    let first = jobs.popFirst()!
    while jobs.first.map({ $0.work == nil }) == true { _ = jobs.popFirst() }
    return first
  }

  fileprivate func didLoseAJob() {
    takenBackCount += 1
    if jobs.first?.work == nil { _ = removeFirst() }
    if takenBackCount > jobs.count / 2 { replaceJobs(with: jobs.all) }
  }

  fileprivate func replaceJobs(with new: [Job]) {
    (jobs, takenBackCount) = (Fifo(), 0)
    for job in new where job.work != nil { jobs.append(job) }
    wakeWaiters()
  }

  /// Wakes those who have room and, if no runner is left, those who came to relieve it.
  fileprivate func wakeWaiters(needsNoRelief: Bool = false) {
    waiters.removeAll { writer, goesOnAt in
      let goesOn = jobs.count <= goesOnAt || (needsNoRelief && goesOnAt == 0)
      if goesOn { writer.bell.signal() }
      return goesOn
    }
  }
}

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
  @exclusivity(unchecked) fileprivate var isBehind: Bool = false
  /// It was made the runner while it waited. The lock of that queue guards this.
  @exclusivity(unchecked) fileprivate var isHeir: Bool = false
  fileprivate let isWaiting: Atomic<Bool> = Atomic(false)
  fileprivate let bell: DispatchSemaphore = DispatchSemaphore(value: 0)

  /// Whether a runner might be waiting for this thread, in a way that the library cannot see.
  fileprivate var isInsideAHandler: Bool {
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
