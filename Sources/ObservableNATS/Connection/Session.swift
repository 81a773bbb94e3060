#if NATS
  import Dispatch
  import Observable
  import Synchronization

  /// What else lives on a connection, and closes with it.
  protocol SessionPart: Sendable {
    /// What its handlers have yet to do.
    var pendingWork: PendingWork { get }

    /// Makes its last requests, and then calls `completion`.
    func prepareToClose(completion: @escaping @Sendable () -> Void)

    /// Ends its subscriptions.
    func end()
  }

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
    let reporter: Reporter
    let thread: ConnectionThread
    let receiveBuffer: ReceiveBuffer
    /// Until an emitter's `events` or patterns are asked for, a send need not look for subscribers to every key.
    let mayObserveEveryKey: Atomic<Bool> = Atomic(false)
    private let part: any SessionPart
    private let finishRouter: @Sendable () -> Void
    private let isClosing: Atomic<Bool> = Atomic(false)
    /// The handlers have got no further, so nothing waits for them again.
    private let hasGivenUp: Atomic<Bool> = Atomic(false)
    private let hasEnded: Atomic<Bool> = Atomic(false)
    private let life: DispatchGroup = DispatchGroup()

    init(
      router: Router, options: NATSOptions, reporter: Reporter, receiveBuffer: ReceiveBuffer, thread: ConnectionThread,
      part: any SessionPart
    ) {
      (self.options, self.reporter, self.receiveBuffer) = (options, reporter, receiveBuffer)
      (self.thread, self.part) = (thread, part)
      finishRouter = { [weak router] in router?.finish() }
      life.enter()
      router.demand.subscribe { [owner = Owner(self)] in owner.session.thread.note($0.key, isObserved: $0.isObserved) }
        .detach()
    }

    func open(at addresses: [Address]) async throws {
      let outcome = thread.start(at: addresses) { [self] in
        close()
        let finish: @Sendable () -> Void = { Task.detached { await self.reporter.finish { self.end() } } }
        if hasGivenUp.load(ordering: .relaxed) { finish() } else { receiveBuffer.afterDelivery(finish) }
      }
      // The thread's own limit comes first, since it knows the cause. But it does not cover a name lookup.
      try await outcome.success(within: options.waitsForServer ? nil : options.timeout + .milliseconds(200))
    }

    func flush() async throws { try await thread.flush().success(within: options.timeout) }

    /// The handlers are awaited in the caller's task, so that one which is itself the caller is left out.
    func closeAndWait(for router: Router) async {
      let (sendBuffer, receiveBuffer) = (thread.sendBuffer, receiveBuffer)
      // The thread may first have to send what it has taken up.
      let withdrawal = PendingWork {
        thread.withdraw(nil, holding: $0)
      } progress: {
        sendBuffer.sentCount
      }
      _ = await withdrawal.wait(patience: options.timeout)
      let arrivals = PendingWork(heldBy: receiveBuffer.hold) {
        receiveBuffer.handledCount
      } then: {
        router.pendingWork
      }
      await waitForHandlers(PendingWork([arrivals, part.pendingWork]))
      close()
      await withCheckedContinuation { continuation in life.notify(queue: .global()) { continuation.resume() } }
      // For what the handlers have sent to each other, and for the news of the end.
      let news = [reporter.state.pendingWork, reporter.problems.pendingWork]
      let rest = hasGivenUp.load(ordering: .relaxed) ? [] : [router.pendingWork, part.pendingWork]
      await waitForHandlers(PendingWork(news + rest))
    }

    private func waitForHandlers(_ work: PendingWork) async {
      guard await !work.wait(patience: options.timeout) else { return }
      hasGivenUp.store(true, ordering: .relaxed)
      let text = "Closing gave up after \(options.timeout.milliseconds) ms without progress"
      reporter.send(NATSError(.timedOut, "\(text), with \(work.waitingCount) values left in mailboxes"))
    }

    private func close() {
      guard !isClosing.exchange(true, ordering: .relaxed) else { return }
      thread.sendBuffer.close()
      part.prepareToClose { [thread] in thread.close() }
      endIfStill(at: progress)
    }

    private var progress: Int { thread.sendBuffer.sentCount + receiveBuffer.handledCount }

    /// Neither a stalled server nor a stalled handler holds up the end.
    private func endIfStill(at last: Int) {
      DispatchQueue.global().asyncAfter(deadline: .now() + options.timeout) { [weak self] in
        guard let self else { return }
        if case let now = progress, now != last { endIfStill(at: now) } else { end() }
      }
    }

    private func end() {
      guard !hasEnded.exchange(true, ordering: .relaxed) else { return }
      reporter.countDrops(receiveBuffer.count)
      reporter.reportDrops()
      let unsent = thread.sendBuffer.unsentCount
      if unsent > 0 { reporter.send(NATSError(.closed, "The connection closed with \(unsent) messages unsent")) }
      reporter.state.value = .closed
      reporter.state.finish()
      finishRouter()
      part.end()
      reporter.problems.finish()
      life.leave()
    }
  }
#endif
