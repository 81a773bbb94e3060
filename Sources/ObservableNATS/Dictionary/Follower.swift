#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// Keeps a copy equal to a bucket.
  ///
  /// It scans the whole bucket through a *watch*, which NATS calls a consumer, shows the difference, and then shows each entry
  /// as it comes. Whatever goes wrong has one cure: it starts again.
  ///
  /// A watch is told nothing of a purge, an expiry or its own end. `Notices` tells of a purge and a deletion, and the bucket's
  /// status of when the next entry expires. The rest is timed, in *turns*, since between servers a message can be lost without
  /// a word. A watch must have a heartbeat, and the status must agree with what it has delivered.
  ///
  /// Only the followers' queue touches its state.
  final class Follower: @unchecked Sendable {
    private static let gap: NATSError = NATSError(.unreachable, "Entries were lost on their way here")
    /// The least time between two starts, and between two questions about expiry. Each costs as much as the bucket is large.
    private static let (startSpacing, expirySpacing): (Duration, Duration) = (.milliseconds(250), .milliseconds(100))

    let bucket: Bucket
    let copy: LocalCopy
    let shared: Followers.Shared
    let deadlines: Deadlines
    /// For writers on other threads. The revision is the newest that has been shown, and zero while the scan is not whole.
    let published: Mutex<(revision: UInt64, isReplicated: Bool, isMirror: Bool)> = Mutex((0, false, false))
    var writes: Writes = Writes()
    /// For presence.
    var holds: Holds?
    private(set) var scan: BucketScan = BucketScan()
    private(set) var isStopped: Bool = false
    private let (timer, expiryTimer, retryTimer): (QueueTimer, QueueTimer, QueueTimer)

    private var tokens: [ObserverToken] = []
    /// Waits for the first scan, and outlasts an election until the deadline.
    private var opener: (completion: Completion, deadline: DispatchTime)?
    private var lastComplaint: String?
    private var lastStart: DispatchTime = .now()
    /// How many keys the last scan lacked, though nothing more came.
    private var lastShortfall: Int = 0
    /// How many watches in a row the cluster has not confirmed.
    private var lostWatchCount: Int = 0
    /// It starts anywhere, so that dictionaries do not ask at once.
    private var turnCount: Int = .random(in: 0..<1 << 20)
    private var isAwaitingCopy: Bool = false
    /// What the copy shows, while the scan is not whole.
    private var stale: (entries: [String: BucketScan.Record], forgottenRevision: UInt64) = ([:], 0)
    /// Deletes the last watch, until a server has been told.
    private var watchDeletion: String?

    /// Counts the starts, so that what comes for an earlier one is ignored.
    private var attempt: Int = 0
    /// With the bucket's last revision when it was made.
    private var watch: (subject: String, madeAt: UInt64)?
    private var question: Int?
    private var status: Bucket.Status?
    /// Nothing was written between the last two statuses.
    private var isQuiet: Bool = false
    /// The status waits for the scan to catch up with it.
    private var isComparisonDue: Bool = false
    /// How far the server's clock is ahead of ours, at most.
    private var clockOffset: TimeInterval = 0
    /// Absent if the watch has been heard since the last turn.
    private var silence: Duration?
    /// How long a status has been awaited or has been ahead of the watch, with no entry coming.
    private var uncertainty: Duration?

    private var options: NATSOptions { shared.options }
    private var requests: Requests { shared.requests }
    private var turn: Duration { max(options.pingInterval / 2, .milliseconds(500)) }
    private var heartbeat: Duration { turn * 2 - min(turn / 2, .seconds(1)) }

    /// Without notices, nothing tells which gaps a purge has made.
    private var mayLackEntries: Bool { scan.hasGaps && shared.notices.isDeaf }

    /// How long the server may be silent. If the last entries are gone, only a heartbeat completes the scan.
    private var patience: Duration {
      scan.isWhole ? turn * 2 : question == nil ? options.timeout + heartbeat : options.timeout
    }

    init(_ bucket: Bucket, copy: LocalCopy, shared: Followers.Shared) {
      (self.bucket, self.copy, self.shared, deadlines) = (
        bucket, copy, shared, Deadlines(timeout: shared.options.timeout)
      )
      (timer, expiryTimer, retryTimer) = (.init(on: shared.queue), .init(on: shared.queue), .init(on: shared.queue))
    }

    /// Makes the bucket if need be, and returns when the copy is whole.
    func open() async throws {
      let opened = Completion()
      let outcome = opened.values()
      shared.queue.async { [self] in
        guard !isStopped else { return opened.send(.closed) }
        opener = (opened, .now() + options.timeout)
        if bucket.lifetime != nil { holds = Holds(bucket, shared: shared) { [weak self] in self?.shown(at: $0) } }
        shared.notices.join()
        tokens = [
          requests.outages.subscribe(delivery: .queue(shared.queue)) { [self] obstacle in
            if let obstacle { abandon(obstacle) } else { start() }
          },
          subscribe(to: shared.notices.losses) { $0.restart() },
          subscribe(to: shared.notices.changes) { $0.refreshStatus() },
        ]
        start()
      }
      try await outcome.success(within: nil)
    }

    /// Ends it for good, and gives back what it has on the server.
    func stop() {
      guard !isStopped else { return }
      holds.take()?.end()
      abandon(.closed)
      if !tokens.isEmpty { shared.notices.leave() }
      (isStopped, tokens, stale) = (true, [], ([:], 0))
      for subject in writes.subjects { for write in writes.take(subject: subject, upTo: .max) { write.send(.closed) } }
    }

    func named(_ error: NATSError) -> NATSError { error.prefixed("Bucket \(bucket.name)") }

    private func shown(at subject: String) -> Data? { (scan.isWhole ? scan.entries : stale.entries)[subject]?.payload }

    private func subscribe(to news: KeyedEmitter<String, Void>, _ action: @escaping @Sendable (Follower) -> Void)
      -> ObserverToken
    {
      news.events(key: bucket.stream).subscribe(on: shared.queue, bufferingPolicy: .bufferingNewest(1)) { [self] in
        action(self)
      }
    }

    // MARK: Starting and failing

    /// It reads nothing until the handlers can take it.
    private func start() {
      reset()
      guard !isStopped, !exchange(&isAwaitingCopy, with: true) else { return }
      copy.whenReady { [weak self] in
        self?.shared.queue.async { [weak self] in
          guard let self else { return }
          isAwaitingCopy = false
          reset()
          guard !isStopped else { return }
          lastStart = .now()
          shared.notices.listen()
          beginInquiry()
        }
      }
    }

    /// For a copy that is in doubt, though nothing has failed.
    func restart() {
      reset()
      if !isStopped { timer.start(at: lastStart + Self.startSpacing) { [self] in start() } }
    }

    private func reset() {
      attempt += 1
      if let watch { requests.stopListening(to: watch.subject) }
      if let watchDeletion, requests.signal(watchDeletion) { self.watchDeletion = nil }
      if let question { requests.forget(question) }
      if scan.isWhole {
        stale = (scan.entries, scan.forgotten.revision)
        copy.doubt()
      }
      (scan, watch, question, status, isQuiet, isComparisonDue) = (BucketScan(), nil, nil, nil, false, false)
      for timer in [timer, expiryTimer, retryTimer] { timer.stop() }
      published.withLock { $0.revision = 0 }
      shared.scans.leave(self)
    }

    /// Waits for the next server.
    private func abandon(_ cause: NATSError) {
      reset()
      opener.take()?.completion.send(named(cause))
    }

    private func fail(_ cause: NATSError) {
      if cause.detail == .noLeader, let opener, .now() + Self.startSpacing < opener.deadline { return restart() }
      // The connection reports its own outages.
      let isNews = opener == nil && cause.description != lastComplaint && cause.detail != .outage
      abandon(cause)
      if isNews { shared.reporter.report(named(cause)) }
      (lastComplaint, lostWatchCount) = (cause.description, 0)
      if !isStopped { timer.start(at: .now() + options.reconnectDelay) { [self] in start() } }
    }

    private func waitForHandlers() {
      let text = "Dropped 1 or more changes of the bucket \(bucket.name): its handlers were too far behind"
      shared.reporter.report(NATSError(.slowConsumer, "\(text). It catches up when they do"))
      restart()
    }

    // MARK: Timing

    /// It counts turns and not time, so a process that was held up does not take its server for silent.
    private func supervise() {
      let (now, period) = (DispatchTime.now(), scan.isWhole ? turn : options.timeout)
      // Once whole, all dictionaries take their turns at the same moments, and so share the wake-ups.
      let late = scan.isWhole ? now.uptimeNanoseconds % (UInt64(period.milliseconds) * 1_000_000) : 0
      (silence, uncertainty) = (scan.isWhole ? nil : .zero, nil)
      timer.start(at: now + (period - .nanoseconds(late)), every: period) { [self] in takeTurn(after: period) }
    }

    private func takeTurn(after period: Duration) {
      (silence, turnCount) = (silence.map { $0 + period } ?? .zero, turnCount + 1)
      guard silence ?? .zero < patience else { return failForSilence(after: patience) }
      guard scan.isWhole else { return }
      guard !copy.hasStalled() else { return waitForHandlers() }
      uncertainty = question != nil || isComparisonDue ? uncertainty.map { $0 + period } ?? .zero : nil
      // If the last entries are gone, only a heartbeat lets the watch catch up with a status.
      if let uncertainty, uncertainty >= (question == nil ? turn * 3 : min(options.timeout, turn * 2)) {
        return failForSilence(after: uncertainty)
      }
      // A server that is cut off from a bucket's other replicas still sends heartbeats. A bucket's only server sends the truth.
      let mustAsk = shared.notices.isDeaf || status?.isReplicated == true
      guard question == nil, mustAsk || turnCount.isMultiple(of: shared.notices.dictionaryCount) else { return }
      uncertainty = uncertainty ?? .zero
      inquire()
    }

    private func failForSilence(after time: Duration) {
      fail(NATSError(.timedOut, "JetStream was silent for \(time.milliseconds) ms"))
    }

    private func awaitExpiry() {
      guard let expiry = status?.nextExpiry else { return expiryTimer.stop() }
      let left = Duration.seconds(expiry.timeIntervalSinceNow - clockOffset)
      // A server that is late is given as long again.
      let wait = max(left > .zero ? left : min(.zero - left, turn), Self.expirySpacing)
      expiryTimer.start(at: .now() + wait) { [self] in refreshStatus() }
    }

    // MARK: Asking

    /// One question is open at a time.
    private func ask(_ request: Request, then handle: @escaping @Sendable (Follower, Reply) throws(NATSError) -> Void) {
      if let question { requests.forget(question) }
      do {
        question = try requests.ask(request) { [self, attempt] reply in
          perform(in: attempt) { () throws(NATSError) in
            self.question = nil
            self.retryTimer.stop()
            try handle(self, reply.get())
          }
        }
      } catch {
        fail(error)
      }
    }

    private func perform(in attempt: Int, _ body: @escaping @Sendable () throws(NATSError) -> Void) {
      shared.queue.async { [self] in
        do throws(NATSError) { if attempt == self.attempt { try body() } } catch { fail(error) }
      }
    }

    private func beginInquiry() {
      supervise()
      inquire()
    }

    private func refreshStatus() { if scan.isWhole { inquire() } }

    private func inquire(mayCreate: Bool = true) {
      ask(bucket.inquiry) { [known = scan.revision, asked = ContinuousClock.now] follower, reply throws(NATSError) in
        if let status = try follower.bucket.status(in: reply) {
          return try follower.adopt(status, known: known, roundTrip: .now - asked)
        }
        follower.published.withLock { $0.isReplicated = false }
        // A bucket that someone has deleted stays deleted.
        guard follower.opener != nil, mayCreate else { throw NATSError(.other, "It does not exist") }
        follower.ask(follower.bucket.creation) { follower, reply throws(NATSError) in
          try follower.bucket.confirm(reply)
          follower.inquire(mayCreate: false)
        }
      }
      // During an election, a question is lost without a word.
      guard let question else { return }
      retryTimer.start(at: .now() + 1, every: .seconds(1)) { [self] in
        requests.askAgain(bucket.inquiry, number: question)
      }
    }

    /// `known` is the scan's revision when the status was asked for.
    private func adopt(_ new: Bucket.Status, known: UInt64, roundTrip: Duration) throws(NATSError) {
      if let status, status.created != new.created || new.lastRevision < known { return restart() }
      (isQuiet, status) = (status?.lastRevision == new.lastRevision, new)
      published.withLock { ($0.isReplicated, $0.isMirror) = (new.isReplicated, new.isMirror) }
      holds?.setLifetime(new.lifetime)
      if new.allowsDeletion { shared.notices.listenToDeletions() }
      if scan.isWhole {
        isComparisonDue = true
        awaitExpiry()
        compare()
      } else if watch != nil {
        completeScan()
      } else if shared.scans.enter(self, size: new.size, resume: beginInquiry) {
        scan.skip(to: max(new.firstRevision, 1) - 1)
        try beginWatch(new, roundTrip: roundTrip)
      } else {
        status = nil
        timer.stop()
      }
    }

    /// For a whole scan, whenever that or the status has moved on.
    private func compare() {
      guard let status, scan.revision >= status.lastRevision else { return }
      if case let gone = scan.trim(to: status), !gone.isEmpty { show(gone.map { ($0, nil) }) }
      if isComparisonDue {
        (isComparisonDue, uncertainty) = (false, nil)
        if isQuiet && mayLackEntries || scan.differs(from: status, isQuiet: isQuiet) { return restart() }
      }
      // The status of an empty bucket could name no expiry.
      if status.lifetime > .zero, status.entryCount == 0, scan.revision > status.lastRevision, question == nil {
        inquire()
      }
    }

    // MARK: Watching

    private func beginWatch(_ status: Bucket.Status, roundTrip: Duration) throws(NATSError) {
      let subject = try requests.listen { [self, attempt] reply in
        perform(in: attempt) { if let news = Bucket.news(in: reply) { self.receive(news) } }
      }
      let name = String(UInt64.random(in: 0 ... .max), radix: 36)
      (watch, watchDeletion, silence) = ((subject, status.lastRevision), bucket.deletion(ofWatch: name), nil)
      ask(bucket.watch(named: name, deliveringTo: subject, heartbeat: heartbeat)) {
        [asked = Date()] follower, reply throws(NATSError) in
        follower.clockOffset = try follower.bucket.confirm(reply)?.timeIntervalSince(asked) ?? 0
        follower.lostWatchCount = 0
        follower.completeScan()
      }
      // The cluster may put the watch on a server that is down, and then nobody answers. The next may land elsewhere.
      let wait = (.milliseconds(250) + roundTrip * 2) * pow(1.25, Double(lostWatchCount))
      guard status.isReplicated, question != nil, wait < options.timeout else { return }
      retryTimer.start(at: .now() + wait) { [self] in
        guard scan.deliveryCount == 0 else { return }
        lostWatchCount += 1
        start()
      }
    }

    private func receive(_ news: Bucket.News) {
      switch news {
      case .flowControl(let answer):
        askForMore(answer)
      case .heartbeat(let revision, let delivery, let answer):
        guard delivery == scan.deliveryCount else { return fail(Self.gap) }
        // A watch on a server that has fallen behind beats too, so until it is whole only entries count as life.
        if scan.isWhole { silence = nil }
        if let answer { return askForMore(answer) }
        // Only a purge makes a watch pass an entry that has no successor.
        if let wholeAt = scan.wholeAt, revision > max(wholeAt, scan.revision) { return restart() }
        scan.skip(to: revision)
        guard scan.isWhole else { return completeScan() }
        // Nothing more is on its way, so what is still awaited has been purged or has expired.
        for subject in writes.subjects where !mayLackEntries { complete(writes.take(subject: subject, upTo: revision)) }
        compare()
      case .entry(let subject, let payload, let revision, let delivery, let rollup):
        guard delivery == scan.deliveryCount + 1 else { return fail(Self.gap) }
        // A rollup is a purge, and any purge makes the server skip what a watch has yet to get.
        if let rollup, revision > watch!.madeAt, rollup == .everything || revision > scan.revision + 1 {
          return restart()
        }
        if scan.isWhole, copy.isOverloaded { return waitForHandlers() }
        (silence, uncertainty) = (nil, nil)
        add(BucketScan.Record(revision: revision, payload: payload), subject: subject)
      }
    }

    /// The server then sends no faster than the immediate handlers take it.
    private func askForMore(_ subject: String) { copy.then { [requests] in requests.signal(subject) } }

    private func add(_ entry: BucketScan.Record, subject: String) {
      // Renewing a hold is no change.
      let isRenewal = holds != nil && entry.payload == shown(at: subject)
      let earlier =
        scan.isWhole ? nil : stale.entries[subject]?.revision ?? (entry.payload == nil ? 0 : stale.forgottenRevision)
      let mayForget = entry.payload == nil && !shared.notices.isDeaf
      guard scan.add(entry, subject: subject, shown: earlier, mayForget: mayForget) else { return }
      guard scan.isWhole else { return completeScan() }
      show(isRenewal ? [] : [(subject, entry.payload)], completing: shownWrites(to: subject))
      compare()
    }

    private func completeScan() {
      guard question == nil, let status, let shortfall = scan.shortfall(from: status) else { return }
      if shortfall > 0 {
        guard scan.revision >= status.lastRevision else { return }
        guard isQuiet else { return inquire() }
        // Either a purge has made the watch skip keys, or the server's count is wrong. Only that happens twice alike.
        guard shortfall == lastShortfall else {
          lastShortfall = shortfall
          return restart()
        }
      }
      scan.complete(by: status, surplus: shortfall)
      _ = scan.trim(to: status)
      var changes: [LocalCopy.Change] = []
      for (subject, entry) in scan.entries where stale.entries.removeValue(forKey: subject)?.payload != entry.payload {
        changes.append((subject, entry.payload))
      }
      changes += stale.entries.keys.map { ($0, nil) }
      (stale, lastComplaint, lastShortfall) = (([:], 0), nil, shortfall)
      copy.settle(changes, isShared: opener == nil, isMirror: status.isMirror)
      show(
        [], completing: writes.subjects.flatMap { shownWrites(to: $0) } + [opener.take()?.completion].compactMap(\.self)
      )
      holds?.renewAll()
      shared.scans.leave(self)
      supervise()
      awaitExpiry()
      compare()
    }

    private func show(_ changes: [LocalCopy.Change], completing writes: [Completion] = []) {
      published.withLock { $0.revision = scan.revision }
      guard !changes.isEmpty else { return complete(writes) }
      copy.show(changes, isMirror: status?.isMirror == true, completing: writes)
    }
  }
#endif
