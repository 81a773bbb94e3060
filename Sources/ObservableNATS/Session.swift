#if NATS
  import Dispatch
  import Observable
  import Synchronization

  /// The life of one connection, from opening to closing.
  ///
  /// The router owns it, and it holds the router weakly. So it stays open for as long as anything can still send or
  /// subscribe, and no longer.
  final class Session: Sendable {
    /// Lives in the router, as a subscriber to its demand.
    private final class Owner: Sendable {
      let session: Session

      init(_ session: Session) { self.session = session }

      deinit { session.close() }
    }

    let options: NATSOptions
    let reporter: Reporter = Reporter()
    /// One for each open dictionary.
    let followers: Mutex<[ObjectIdentifier: Follower]> = Mutex([:])
    let notices: Notices
    /// Until an emitter's `events` is asked for, a send need not look for subscribers to every key.
    let mayObserveEveryKey: Atomic<Bool> = Atomic(false)
    private let writer: Writer
    private let inbox: Inbox
    private let finishRouter: @Sendable () -> Void
    private let isClosing: Atomic<Bool> = Atomic(false)
    private let hasEnded: Atomic<Bool> = Atomic(false)
    private let life: DispatchGroup = DispatchGroup()

    var outbox: Outbox { writer.outbox }
    var requests: Requests { writer.requests }
    var queue: DispatchQueue { inbox.queue }
    var problems: Emitter<NATSError> { reporter.problems }

    init(router: Router, options: NATSOptions) {
      self.options = options
      inbox = Inbox(router: router, limit: options.receiveBufferSize, reporter: reporter)
      writer = Writer(router: router, options: options, inbox: inbox, reporter: reporter)
      notices = Notices(requests: writer.requests, timeout: options.timeout)
      finishRouter = { [weak router] in router?.finish() }
      life.enter()
      router.demand.subscribe { [owner = Owner(self)] in owner.session.writer.note($0.key, isObserved: $0.isObserved) }
        .detach()
    }

    func open(at addresses: [Address]) async throws {
      let outcome = writer.start(at: addresses) { [self] in
        close()
        inbox.finish { Task.detached { await self.reporter.finish { self.end() } } }
      }
      // The writer's own limits do not cover a name lookup.
      try await outcome.success(within: options.waitsForServer ? nil : options.timeout)
    }

    func flush() async throws { try await writer.flush().success(within: options.timeout) }

    /// The handlers are awaited in the caller's task, so that one which is itself the caller is left out.
    func closeAndWait(for router: Router) async {
      let (deadline, open) = (ContinuousClock.now + options.timeout, followers.withLock { Array($0.values) })
      close()
      await withCheckedContinuation { continuation in life.notify(queue: .global()) { continuation.resume() } }
      let drain: @Sendable () async -> Void = { [problems, state = reporter.state] in
        await withTaskGroup { group in
          group.addTask {
            await router.drain()
            for follower in open {
              await follower.copy.drain()
              await follower.isCurrent.drain()
            }
            await state.drain()
            await problems.drain()
          }
          group.addTask { try? await Task.sleep(until: deadline) }
          await group.next()
          group.cancelAll()
        }
      }
      await drain()
      // Cancelling cuts that short, but does not reach a task of its own.
      if Task.isCancelled { await Task(operation: drain).value }
    }

    private func close() {
      guard !isClosing.exchange(true, ordering: .relaxed) else { return }
      writer.close()
      // Neither a stalled server nor a stalled handler holds up the end.
      DispatchQueue.global().asyncAfter(deadline: .now() + options.timeout) { [weak self] in self?.end() }
    }

    private func end() {
      guard !hasEnded.exchange(true, ordering: .relaxed) else { return }
      reporter.countDrops(inbox.count)
      reporter.reportDrops()
      let unsent = outbox.unsentCount
      if unsent > 0 { problems.send(NATSError(.closed, "The connection closed with \(unsent) messages unsent")) }
      reporter.state.value = .closed
      reporter.state.finish()
      finishRouter()
      for follower in followers.withLock({ $0.values }) { follower.stop() }
      problems.finish()
      life.leave()
    }
  }
#endif
