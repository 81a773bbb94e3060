#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// Keeps a copy equal to a bucket.
  ///
  /// It reads the whole bucket through a watch, shows the difference, and then shows each entry as it comes. Whatever goes
  /// wrong has one cure: it starts again.
  ///
  /// A watch is told nothing of a purge, an expiry or its own end. `Notices` tells of a purge and a deletion, and the
  /// bucket's status of when the next entry expires. Two things are timed, since between servers a message can be lost
  /// without a word. A watch must have a heartbeat, and the dictionaries of a connection take turns at comparing the
  /// status with what they have.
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
    /// The least time between two starts, and between two questions about expiry. Each costs as much as the bucket is large.
    private static let (startSpacing, expirySpacing): (Duration, Duration) = (.milliseconds(250), .milliseconds(100))

    let bucket: Bucket
    let isCurrent: ObservableValue<Bool> = ObservableValue(false)
    let copy: Copy
    private let options: NATSOptions
    private let requests: Requests
    private let notices: Notices
    private let reporter: Reporter
    private let queue: DispatchQueue
    private let deadlines: Deadlines
    private let timer: any DispatchSourceTimer
    private let expiryTimer: any DispatchSourceTimer
    /// The revision that the copy shows, for writers. It is zero while that is not current.
    private let shownRevision: Atomic<UInt64> = Atomic(0)

    private var tokens: [ObserverToken] = []
    /// Waits for the first reading.
    private var opener: Outcome?
    private var isStopped: Bool = false
    private var lastComplaint: String?
    private var lastStart: DispatchTime = .now()
    /// How many keys the last reading lacked, though nothing more came.
    private var lastShortfall: Int = 0
    /// It starts anywhere, so that dictionaries do not ask at once.
    private var turnCount: Int = .random(in: 0..<1 << 20)
    private var writes: Writes = Writes()
    /// What the copy shows, while the reading is not whole.
    private var stale: [String: Reading.Entry] = [:]

    /// Counts the starts, so that what comes for an earlier one is ignored.
    private var attempt: Int = 0
    private var reading: Reading = Reading()
    private var watch: String?
    private var question: Int?
    private var status: Bucket.Status?
    /// Nothing was written between the last two statuses.
    private var isQuiet: Bool = false
    /// The status waits for the reading to catch up with it.
    private var isComparisonDue: Bool = false
    /// How far the server's clock is ahead of ours, at most.
    private var clockOffset: TimeInterval = 0
    /// Absent if the watch has been heard since the timer's last turn.
    private var silence: Duration?

    private var turn: Duration { max(options.pingInterval / 2, .milliseconds(500)) }
    private var heartbeat: Duration { turn * 2 - min(turn / 2, .seconds(1)) }

    /// Without notices, nothing tells which gaps a purge has made.
    private var mayLackEntries: Bool { reading.hasGaps && notices.isDeaf }

    /// How long the server may be silent. If the last entries are gone, only a heartbeat completes the reading.
    private var patience: Duration {
      reading.isWhole ? turn * 2 : question == nil ? options.timeout + heartbeat : options.timeout
    }

    init(_ bucket: Bucket, copy: Copy, session: Session) {
      (self.bucket, self.copy, options, reporter) = (bucket, copy, session.options, session.reporter)
      (requests, queue, deadlines) = (session.requests, session.queue, Deadlines(timeout: options.timeout))
      notices = session.notices
      (timer, expiryTimer) = (
        DispatchSource.makeTimerSource(queue: queue), DispatchSource.makeTimerSource(queue: queue)
      )
      expiryTimer.setEventHandler { [weak self] in self?.refreshStatus() }
      for timer in [timer, expiryTimer] { timer.activate() }
    }

    /// Makes the bucket if need be, and returns when the copy is whole.
    func open() async throws {
      let opened = Outcome()
      let outcome = opened.values()
      queue.async { [self] in
        guard !isStopped else { return opened.send(.closed) }
        opener = opened
        notices.join()
        tokens = [
          requests.outages.subscribe(delivery: .queue(queue)) { [self] obstacle in
            if let obstacle { abandon(obstacle) } else { start() }
          },
          subscribe(to: notices.losses) { $0.restart() }, subscribe(to: notices.changes) { $0.refreshStatus() },
        ]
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
        // It is decoded before it reaches the queue, which is busy with the same write's entry.
        let revision = Result { () throws(NATSError) in try bucket.revision(in: reply.get()) }
        queue.async { self.didWrite(request.subject, revision, after: floor, written) }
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
        if !tokens.isEmpty { notices.leave() }
        (isStopped, tokens) = (true, [])
        timer.setEventHandler {}
        for timer in [timer, expiryTimer] { timer.cancel() }
        for subject in writes.subjects { writes.end(subject: subject, upTo: .max, with: .closed) }
      }
    }

    private func subscribe(to news: KeyedEmitter<String, Void>, _ action: @escaping @Sendable (Follower) -> Void)
      -> ObserverToken
    {
      news.events(key: bucket.stream).subscribe(on: queue, bufferingPolicy: .bufferingNewest(1)) { [self] in
        action(self)
      }
    }

    // MARK: Starting and failing

    private func start() {
      reset()
      guard !isStopped else { return }
      lastStart = .now()
      notices.listen()
      supervise()
      inquire()
    }

    /// For a copy that is in doubt, though nothing has failed.
    private func restart() {
      reset()
      schedule(at: lastStart + Self.startSpacing) { $0.start() }
    }

    private func reset() {
      attempt += 1
      if let watch { requests.stopListening(to: watch) }
      if let question { requests.forget(question) }
      if reading.isWhole { stale = reading.entries }
      (reading, watch, question, status, isQuiet, isComparisonDue) = (Reading(), nil, nil, nil, false, false)
      for timer in [timer, expiryTimer] { timer.schedule(deadline: .distantFuture) }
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
      schedule(at: .now() + options.reconnectDelay) { $0.start() }
    }

    private func named(_ error: NATSError) -> NATSError { error.prefixed("Bucket \(bucket.name)") }

    // MARK: Timing

    private func schedule(
      at time: DispatchTime, every period: Duration? = nil, _ action: @escaping @Sendable (Follower) -> Void
    ) {
      guard !isStopped else { return }
      timer.setEventHandler { [self] in action(self) }
      timer.schedule(deadline: time, repeating: period.map { $0 / .seconds(1) } ?? .infinity)
    }

    /// It counts turns and not time, so a queue that was held up is not taken for a silent server.
    private func supervise() {
      let (now, period) = (DispatchTime.now(), reading.isWhole ? turn : options.timeout)
      // Once whole, all dictionaries take their turns at the same moments, and so share the wake-ups.
      let late = reading.isWhole ? now.uptimeNanoseconds % (UInt64(period.milliseconds) * 1_000_000) : 0
      silence = reading.isWhole ? nil : .zero
      schedule(at: now + (period - .nanoseconds(late)), every: period) { $0.takeTurn(after: period) }
    }

    private func takeTurn(after period: Duration) {
      (silence, turnCount) = (silence.map { $0 + period } ?? .zero, turnCount + 1)
      guard silence ?? .zero < patience else {
        return fail(NATSError(.timedOut, "JetStream was silent for \(patience.milliseconds) ms"))
      }
      if notices.isDeaf || question != nil || turnCount.isMultiple(of: notices.dictionaryCount) { refreshStatus() }
    }

    private func awaitExpiry() {
      guard let expiry = status?.nextExpiry else { return expiryTimer.schedule(deadline: .distantFuture) }
      let left = Duration.seconds(expiry.timeIntervalSinceNow - clockOffset)
      // A server that is late is given as long again.
      expiryTimer.schedule(deadline: .now() + max(left > .zero ? left : min(.zero - left, turn), Self.expirySpacing))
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

    private func refreshStatus() { if reading.isWhole { inquire() } }

    private func inquire(mayCreate: Bool = true) {
      ask(bucket.inquiry) { [known = reading.revision] follower, reply throws(NATSError) in
        if let status = try follower.bucket.status(in: reply) { return try follower.adopt(status, known: known) }
        // A bucket that someone has deleted stays deleted.
        guard follower.opener != nil, mayCreate else { throw NATSError(.other, "It does not exist") }
        follower.ask(follower.bucket.creation) { follower, reply throws(NATSError) in
          try follower.bucket.confirm(reply)
          follower.inquire(mayCreate: false)
        }
      }
    }

    /// `known` is the reading's revision when the status was asked for.
    private func adopt(_ new: Bucket.Status, known: UInt64) throws(NATSError) {
      if let status, status.created != new.created || new.lastRevision < known { return restart() }
      (isQuiet, status) = (status?.lastRevision == new.lastRevision, new)
      if reading.isWhole {
        isComparisonDue = true
        awaitExpiry()
        compare()
      } else if watch == nil {
        reading.skip(to: max(new.firstRevision, 1) - 1)
        try beginWatch()
      } else {
        completeReading()
      }
    }

    /// For a whole reading, whenever that or the status has moved on.
    private func compare() {
      guard let status, reading.revision >= status.lastRevision else { return }
      if case let gone = reading.trim(to: status), !gone.isEmpty { show(gone.map { ($0, nil) }) }
      if isComparisonDue {
        isComparisonDue = false
        if isQuiet && mayLackEntries || reading.differs(from: status, isQuiet: isQuiet) { return restart() }
      }
      // The status of an empty bucket could name no expiry.
      if status.lifetime > .zero, status.entryCount == 0, reading.revision > status.lastRevision, question == nil {
        inquire()
      }
    }

    // MARK: Watching

    private func beginWatch() throws(NATSError) {
      let subject = try requests.listen { [self, attempt] reply in
        perform(in: attempt) { if let news = Bucket.news(in: reply) { self.receive(news) } }
      }
      (watch, silence) = (subject, nil)
      ask(bucket.watch(deliveringTo: subject, heartbeat: heartbeat)) {
        [asked = Date()] follower, reply throws(NATSError) in
        follower.clockOffset = try follower.bucket.confirm(reply)?.timeIntervalSince(asked) ?? 0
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
        // Only a purge makes a watch pass an entry that has no successor.
        if let wholeAt = reading.wholeAt, revision > max(wholeAt, reading.revision) { return restart() }
        reading.skip(to: revision)
        // A watch on a server that has fallen behind beats too, so until it is whole only entries count as life.
        guard reading.isWhole else { return completeReading() }
        silence = nil
        // Nothing more is on its way, so what is still awaited has been purged or has expired.
        for subject in writes.subjects where !mayLackEntries { writes.end(subject: subject, upTo: revision) }
        compare()
      case .entry(let subject, let payload, let revision, let delivery):
        guard delivery == reading.deliveryCount + 1 else { return fail(Self.gap) }
        silence = nil
        let entry = Reading.Entry(revision: revision, payload: payload)
        guard reading.add(entry, subject: subject, shown: stale[subject]) else { return }
        guard reading.isWhole else { return completeReading() }
        show([(subject, payload)])
        endWrites(to: subject)
        compare()
      }
    }

    private func completeReading() {
      guard question == nil, let status, let shortfall = reading.shortfall(from: status) else { return }
      if shortfall > 0 {
        guard reading.revision >= status.lastRevision else { return }
        guard isQuiet else { return inquire() }
        // Either a purge has made the watch skip keys, or the server's count is wrong. Only that happens twice alike.
        guard shortfall == lastShortfall else {
          lastShortfall = shortfall
          return restart()
        }
      }
      reading.complete(by: status, surplus: shortfall)
      _ = reading.trim(to: status)
      var changes: [(subject: String, payload: Data?)] = []
      for (subject, entry) in reading.entries where stale.removeValue(forKey: subject)?.payload != entry.payload {
        changes.append((subject, entry.payload))
      }
      changes += stale.keys.map { ($0, nil) }
      (stale, lastComplaint, lastShortfall) = ([:], nil, shortfall)
      show(changes)
      isCurrent.value = true
      for subject in writes.subjects { endWrites(to: subject) }
      opener.take()?.send(nil)
      supervise()
      awaitExpiry()
      compare()
    }

    private func show(_ changes: [(subject: String, payload: Data?)]) {
      if !changes.isEmpty { copy.apply(changes, opener == nil) }
      shownRevision.store(reading.revision, ordering: .relaxed)
    }

    /// A key that a whole reading lacks has been purged or has expired.
    private func endWrites(to subject: String) {
      guard let wholeAt = reading.wholeAt else { return }
      writes.end(subject: subject, upTo: reading.entries[subject]?.revision ?? min(wholeAt, reading.revision))
    }

    private func didWrite(
      _ subject: String, _ result: Result<UInt64, NATSError>, after floor: UInt64, _ outcome: Outcome
    ) {
      do {
        let revision = try result.get()
        // Only a bucket that was made anew counts from below what was shown before the write.
        if reading.isWhole, revision <= min(floor, reading.revision) { restart() }
        writes.add(outcome, subject: subject, revision: revision)
        endWrites(to: subject)
      } catch {
        outcome.send(error)
      }
    }
  }
#endif
