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

    let state: ObservableValue<NATSConnection.State> = ObservableValue(.connected)
    let problems: Emitter<NATSError> = Emitter()
    let maximumSubjectLength: Int
    private let timeout: Duration
    let writer: Writer
    private let inbox: Inbox
    private let finishRouter: @Sendable () -> Void
    /// Runs the handlers of `state` and `problems` for threads that must not wait for them.
    private let notices: DispatchQueue = DispatchQueue(label: "ObservableNATS.notices")
    private let reports: Emitter<NATSError> = Emitter()
    private let isClosing: Atomic<Bool> = Atomic(false)
    private let hasEnded: Atomic<Bool> = Atomic(false)
    private let life: DispatchGroup = DispatchGroup()

    var outbox: Outbox { writer.outbox }

    init(router: Router, options: NATSOptions) {
      (timeout, maximumSubjectLength) = (options.timeout, options.maximumSubjectLength)
      writer = Writer(router: router, options: options) { [reports] in reports.send($0) }
      inbox = Inbox(router: router, limit: options.receiveBufferSize, problems: problems) { [reports] in
        reports.send($0)
      }
      finishRouter = { [weak router] in router?.finish() }
      life.enter()
      reports.events.subscribe(on: notices, bufferingPolicy: .bufferingNewest(1024)) { [problems] in problems.send($0) }
        .detach()
      let token = writer.client.events.subscribe { [self] in handle($0) }
      life.notify(queue: .global()) { token.cancel() }
      router.demand.subscribe { [owner = Owner(self)] in owner.session.writer.note($0.key, isObserved: $0.isObserved) }
        .detach()
    }

    func open(servers: [String], options: NATSOptions) async throws {
      try await wait(for: writer.connect(to: servers, options: options))
    }

    func flush() async throws { try await wait(for: writer.flush()) }

    /// The C client's own timeouts cover neither a name lookup nor a TLS handshake, nor a wait for its lock.
    private func wait(for outcome: ObserverStream<NATSError?>) async throws {
      do {
        guard let result = try await outcome.next(timeout: timeout) else { throw CancellationError() }
        if let error = result { throw error }
      } catch is ObserverTimeout {
        throw NATSError(.timedOut, "No server answered within \(timeout.milliseconds) ms")
      }
    }

    private func handle(_ event: Client.Event) {
      switch event {
      case .arrived(let arrival):
        inbox.add(arrival)
      case .markerPassed:
        break
      case .failed(let error):
        reports.send(error)
      case .disconnected:
        outbox.isOnline = false
        announce(.reconnecting)
      case .reconnected:
        writer.resume()
        announce(.connected)
      case .closed(let cause):
        guard !isClosing.load(ordering: .relaxed) else { return }
        reports.send(NATSError(.closed, "The server ended the connection" + (cause.map { ": \($0)" } ?? "")))
        close(flushing: false)
      }
    }

    private func announce(_ new: NATSConnection.State) {
      // The C client reports its own closing as an outage too.
      guard !isClosing.load(ordering: .relaxed) else { return }
      notices.async { [state] in
        try? state.modify { if $0 == .closed { throw NATSError.closed } else { $0 = new } }
      }
    }

    func closeAndWait() async {
      close()
      await withCheckedContinuation { continuation in life.notify(queue: .global()) { continuation.resume() } }
    }

    private func close(flushing: Bool = true) {
      guard !isClosing.exchange(true, ordering: .relaxed) else { return }
      outbox.close()
      writer.close(flushing: flushing) { [self] in
        Task.detached { [self] in
          await inbox.finish()
          await reports.finishAndWait()
          notices.async { self.end() }
        }
      }
      // Neither a stalled server nor a stalled handler holds up the end.
      DispatchQueue.global().asyncAfter(deadline: .now() + .milliseconds(timeout.milliseconds)) { [weak self] in
        self?.end()
      }
    }

    private func end() {
      guard !hasEnded.exchange(true, ordering: .relaxed) else { return }
      let unsent = outbox.unsentCount
      if unsent > 0 { problems.send(NATSError(.closed, "The connection closed with \(unsent) messages unsent")) }
      state.value = .closed
      finishRouter()
      problems.finish()
      life.leave()
    }
  }
#endif
