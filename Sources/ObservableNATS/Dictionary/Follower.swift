#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// Keeps a copy equal to a bucket.
  ///
  /// It reads the whole bucket through a watch, shows the difference, and then shows each entry as it comes. Whatever goes
  /// wrong has one cure: it starts again. The server tells a watch nothing of a purge, an expiry or its own end, so at
  /// intervals it also compares the bucket's status with what it has.
  ///
  /// Only the connection's queue touches its state.
  final class Follower: @unchecked Sendable {
    /// The local copy. A change without a payload is a removal. Until it is opened, nobody else can see it.
    struct Copy: Sendable {
      let apply: @Sendable ([(subject: String, payload: Data?)], _ isShared: Bool) -> Void
      let finish: @Sendable () -> Void
      let drain: @Sendable () async -> Void
    }

    private static let gap: NATSError = NATSError(.unreachable, "Entries were lost on their way here")

    let bucket: Bucket
    let isCurrent: ObservableValue<Bool> = ObservableValue(false)
    let copy: Copy
    private let options: NATSOptions
    private let requests: Requests
    private let reporter: Reporter
    private let queue: DispatchQueue
    private let deadlines: Deadlines
    private let timer: any DispatchSourceTimer
    /// The revision that the copy shows, for writers. It is zero while that is not current.
    private let shownRevision: Atomic<UInt64> = Atomic(0)

    private var outages: ObserverToken?
    /// Waits for the first reading.
    private var opener: Outcome?
    private var isStopped: Bool = false
    private var lastComplaint: String?
    private var writes: Writes = Writes()
    /// What the copy shows, while the reading is not whole.
    private var stale: [String: Reading.Entry] = [:]

    /// Counts the starts, so that what comes for an earlier one is ignored.
    private var attempt: Int = 0
    private var reading: Reading = Reading()
    private var watch: String?
    private var question: Int?
    private var status: Bucket.Status?
    private var isQuiet: Bool = false
    /// Absent if the watch has been heard since the timer's last turn.
    private var silence: Duration?

    /// How long a watch may be silent once the reading is whole.
    private var patience: Duration { max(options.pingInterval / 2, .milliseconds(500)) }

    init(_ bucket: Bucket, copy: Copy, session: Session) {
      (self.bucket, self.copy, options, reporter) = (bucket, copy, session.options, session.reporter)
      (requests, queue, deadlines) = (session.requests, session.queue, Deadlines(timeout: options.timeout))
      timer = DispatchSource.makeTimerSource(queue: queue)
      timer.activate()
    }

    /// Makes the bucket if need be, and returns when the copy is whole.
    func open() async throws {
      let opened = Outcome()
      let outcome = opened.values()
      queue.async { [self] in
        guard !isStopped else { return opened.send(.closed) }
        opener = opened
        outages = requests.outages.subscribe(delivery: .queue(queue)) { [self] obstacle in
          if let obstacle { abandon(obstacle) } else { start() }
        }
        start()
      }
      try await outcome.success(within: nil)
    }

    /// Returns when the write is stored, and the copy shows it or a later one.
    func write(_ request: Request) async throws {
      try Task.checkCancellation()
      let (written, floor) = (Outcome(), shownRevision.load(ordering: .relaxed))
      let outcome = written.values()
      let number = try requests.ask(request) { [self] reply in
        queue.async { self.didWrite(request.subject, reply, after: floor, written) }
      }
      deadlines.add(written)
      defer { deadlines.remove(written) }
      do {
        try await outcome.success(within: nil)
      } catch {
        requests.forget(number)
        queue.async { self.writes.remove(written, subject: request.subject) }
        guard let error = error as? NATSError else { throw error }
        let isUnsure = error.kind == .timedOut || error.isOutage
        throw named(NATSError(error.kind, error.description + (isUnsure ? ". The write may yet be stored" : "")))
      }
    }

    /// Ends it for good. Any thread may call it, and it does not wait for the queue.
    func stop() {
      isCurrent.setIfChanged(false)
      isCurrent.finish()
      copy.finish()
      queue.async { [self] in
        abandon(.closed)
        (isStopped, outages) = (true, nil)
        timer.setEventHandler {}
        timer.cancel()
        for subject in writes.subjects { writes.end(subject: subject, upTo: .max, with: .closed) }
      }
    }

    // MARK: Starting and failing

    private func start() {
      reset()
      guard !isStopped else { return }
      supervise(every: options.timeout, patience: options.timeout)
      inquire()
    }

    private func reset() {
      attempt += 1
      if let watch { requests.stopListening(to: watch) }
      if let question { requests.forget(question) }
      if reading.isWhole { stale = reading.entries }
      (reading, watch, question, status, isQuiet) = (Reading(), nil, nil, nil, false)
      timer.schedule(deadline: .distantFuture)
      shownRevision.store(0, ordering: .relaxed)
      isCurrent.setIfChanged(false)
    }

    /// Waits for the next server.
    private func abandon(_ cause: NATSError) {
      reset()
      opener.take()?.send(named(cause))
    }

    private func fail(_ cause: NATSError) {
      // The connection reports its own outages.
      let isNews = opener == nil && cause.description != lastComplaint && !cause.isOutage
      abandon(cause)
      if isNews { reporter.report(named(cause)) }
      lastComplaint = cause.description
      schedule(after: options.reconnectDelay, every: options.reconnectDelay) { $0.start() }
    }

    private func named(_ error: NATSError) -> NATSError { error.prefixed("Bucket \(bucket.name)") }

    private func schedule(
      after delay: Duration, every period: Duration, _ action: @escaping @Sendable (Follower) -> Void
    ) {
      timer.setEventHandler { [self] in action(self) }
      timer.schedule(deadline: .now() + delay, repeating: period / .seconds(1))
    }

    private func supervise(every period: Duration, patience: Duration) {
      // Once whole, all dictionaries take their turns at the same moments, and so share the wake-ups.
      let late = DispatchTime.now().uptimeNanoseconds % (UInt64(period.milliseconds) * 1_000_000)
      silence = reading.isWhole ? nil : .zero
      schedule(after: reading.isWhole ? period - .nanoseconds(late) : period, every: period) {
        $0.silence = $0.silence.map { $0 + period } ?? .zero
        guard $0.silence ?? .zero < patience else {
          return $0.fail(NATSError(.timedOut, "JetStream was silent for \(patience.milliseconds) ms"))
        }
        if $0.reading.isWhole { $0.inquire() }
      }
    }

    // MARK: Asking

    /// One question is open at a time.
    private func ask(_ request: Request, then handle: @escaping @Sendable (Follower, Reply) throws(NATSError) -> Void) {
      if let question { requests.forget(question) }
      do {
        question = try requests.ask(request) { [self, attempt] reply in
          perform(in: attempt) { () throws(NATSError) in
            self.question = nil
            try handle(self, reply.get())
          }
        }
      } catch {
        fail(error)
      }
    }

    private func perform(in attempt: Int, _ body: @escaping @Sendable () throws(NATSError) -> Void) {
      queue.async { [self] in
        do throws(NATSError) { if attempt == self.attempt { try body() } } catch { fail(error) }
      }
    }

    private func inquire(mayCreate: Bool = true) {
      ask(bucket.inquiry) { [known = reading.revision] follower, reply throws(NATSError) in
        if let status = try follower.bucket.status(in: reply) { return try follower.compare(status, known: known) }
        // A bucket that someone has deleted stays deleted.
        guard follower.opener != nil, mayCreate else { throw NATSError(.other, "It does not exist") }
        follower.ask(follower.bucket.creation) { follower, reply throws(NATSError) in
          try follower.bucket.confirm(reply)
          follower.inquire(mayCreate: false)
        }
      }
    }

    /// `known` is the reading's revision when the status was asked for.
    private func compare(_ new: Bucket.Status, known: UInt64) throws(NATSError) {
      if let status, status.created != new.created || new.lastRevision < known { return start() }
      (isQuiet, status) = (status?.lastRevision == new.lastRevision, new)
      if reading.isWhole {
        show([])
        if reading.differs(from: new) { start() }
      } else if watch == nil {
        try beginWatch()
      } else {
        completeReading()
      }
    }

    // MARK: Watching

    private func beginWatch() throws(NATSError) {
      let subject = try requests.listen { [self, attempt] reply in
        perform(in: attempt) { if let news = Bucket.news(in: reply) { self.receive(news) } }
      }
      (watch, silence) = (subject, nil)
      let limit = min(patience, options.timeout)
      ask(bucket.watch(deliveringTo: subject, heartbeat: max(limit / 2, limit - .seconds(1)))) {
        follower, reply throws(NATSError) in
        try follower.bucket.confirm(reply)
        follower.completeReading()
      }
    }

    private func receive(_ news: Bucket.News) {
      switch news {
      case .flowControl(let answer):
        requests.signal(answer)
      case .heartbeat(let revision, let delivery, let answer):
        guard delivery == reading.deliveryCount else { return fail(Self.gap) }
        if let answer { return requests.signal(answer) }
        reading.skip(to: revision)
        // A watch on a server that has fallen behind beats too, so until it is whole only entries count as life.
        guard reading.isWhole else { return completeReading() }
        silence = nil
        show([])
        // Nothing more is on its way, so what is still awaited has been purged or has expired.
        for subject in writes.subjects { writes.end(subject: subject, upTo: revision) }
      case .entry(let subject, let payload, let revision, let delivery):
        guard delivery == reading.deliveryCount + 1 else { return fail(Self.gap) }
        silence = nil
        guard reading.add(Reading.Entry(revision: revision, payload: payload), subject: subject) else { return }
        guard reading.isWhole else { return completeReading() }
        show([(subject, payload)])
        endWrites(to: subject)
      }
    }

    private func completeReading() {
      guard question == nil, let status else { return }
      reading.complete(by: status, isQuiet: isQuiet)
      guard reading.isWhole else {
        if reading.revision >= status.lastRevision { inquire() }
        return
      }
      _ = reading.trim(to: status)
      var changes: [(subject: String, payload: Data?)] = []
      for (subject, entry) in reading.entries where stale.removeValue(forKey: subject)?.payload != entry.payload {
        changes.append((subject, entry.payload))
      }
      changes += stale.keys.map { ($0, nil) }
      (stale, lastComplaint) = ([:], nil)
      show(changes)
      isCurrent.value = true
      for subject in writes.subjects { endWrites(to: subject) }
      opener.take()?.send(nil)
      let period = status.lifetime > .zero ? min(patience, max(status.lifetime / 4, .milliseconds(250))) : patience
      supervise(every: period, patience: patience)
    }

    private func show(_ changes: [(subject: String, payload: Data?)]) {
      if !changes.isEmpty { copy.apply(changes, opener == nil) }
      if let gone = status.map({ reading.trim(to: $0) }), !gone.isEmpty { copy.apply(gone.map { ($0, nil) }, true) }
      shownRevision.store(reading.revision, ordering: .relaxed)
    }

    private func endWrites(to subject: String) {
      if reading.isWhole, let entry = reading.entries[subject] { writes.end(subject: subject, upTo: entry.revision) }
    }

    private func didWrite(_ subject: String, _ reply: Result<Reply, NATSError>, after floor: UInt64, _ outcome: Outcome)
    {
      do {
        let revision = try bucket.revision(in: reply.get())
        // Only a bucket that was made anew counts from below what was shown before the write.
        if reading.isWhole, revision <= min(floor, reading.revision) { start() }
        writes.add(outcome, subject: subject, revision: revision)
        endWrites(to: subject)
      } catch {
        outcome.send(error)
      }
    }
  }
#endif
