#if NATS
  @preconcurrency import Dispatch
  import Foundation
  import Observable

  /// Does all that may block in the C client, on a serial queue of its own: it connects, subscribes, publishes and flushes.
  final class Writer: @unchecked Sendable {
    /// Sends `nil` for success.
    typealias Outcome = Emitter<NATSError?>

    let client: Client = Client()
    let outbox: Outbox
    private let interests: Interests = Interests()
    private let timeout: Duration
    private let report: @Sendable (NATSError) -> Void
    let queue: DispatchQueue = DispatchQueue(label: "ObservableNATS.writer")
    /// Many wake-ups make one round.
    private let alarm: any DispatchSourceUserDataOr
    private let lock: NSLock = NSLock()
    /// Shared by all who wait for the next flush, and made by the first.
    private var nextFlush: Outcome?
    private var isClosed: Bool = false

    // Only the queue touches these.
    private weak var router: Router?
    /// Taken from the outbox, and not yet published.
    private var batch: ArraySlice<Message> = []
    private var willLookAgain: Bool = false

    init(router: Router, options: NATSOptions, report: @escaping @Sendable (NATSError) -> Void) {
      (self.router, timeout, self.report) = (router, options.timeout, report)
      alarm = DispatchSource.makeUserDataOrSource(queue: queue)
      outbox = Outbox(limit: options.sendBufferSize) { [alarm] in alarm.or(data: 1) }
      alarm.setEventHandler { [weak self] in self?.round() }
      alarm.activate()
    }

    func connect(to servers: [String], options: NATSOptions) -> ObserverStream<NATSError?> {
      let outcome = Outcome()
      defer {
        queue.async { [self] in
          outcome.send(
            failure { () throws(NATSError) in
              try client.connect(to: servers, options: options)
              outbox.setLargestPayload(client.largestPayload)
            })
        }
      }
      return outcome.values()
    }

    func note(_ subject: String, isObserved: Bool) {
      interests.note(subject, isObserved: isObserved)
      alarm.or(data: 1)
    }

    func resume() {
      outbox.isOnline = true
      queue.async { [self] in
        outbox.setLargestPayload(client.largestPayload)
        round()
      }
    }

    func flush() throws -> ObserverStream<NATSError?> {
      defer { alarm.or(data: 1) }
      return try lock.withLock {
        if isClosed { throw NATSError.closed }
        let outcome = nextFlush ?? Outcome()
        nextFlush = outcome
        return outcome.values()
      }
    }

    /// Sends what it can, closes the C client, and calls `completion` on the queue.
    func close(flushing: Bool, completion: @escaping @Sendable () -> Void) {
      let deadline = DispatchTime.now() + .milliseconds(timeout.milliseconds)
      let waiting = lock.withLock {
        isClosed = true
        return nextFlush.take()
      }
      queue.async { [self] in
        var error: NATSError? = .closed
        if flushing, client.isOpen, outbox.isOnline {
          error = write(flushing: true)
          if let error { report(error) }
          client.waitForArrivals(until: deadline)
        }
        waiting?.send(error)
        client.close()
        alarm.cancel()
        (batch, _) = ([], outbox.take())
        completion()
      }
    }

    private func round() {
      guard client.isOpen, outbox.isOnline else { return }
      let waiting = lock.withLock { nextFlush.take() }
      let error = write(flushing: waiting != nil)
      waiting?.send(error)
      guard interests.hasDoubts || !batch.isEmpty, !willLookAgain else { return }
      willLookAgain = true
      queue.asyncAfter(deadline: .now() + 0.01) { [self] in
        willLookAgain = false
        round()
      }
    }

    private func write(flushing: Bool) -> NATSError? {
      // In this order, so that a subscription reaches the server before what was sent after it.
      batch = batch.isEmpty ? outbox.take()[...] : batch + outbox.take()
      if let router { interests.settle(client, with: router, everything: flushing, report: report) }
      let count = batch.count
      guard publish() else { return NATSError(.unreachable, "The server was lost") }
      if flushing { return failure { () throws(NATSError) in try client.flush(timeout: timeout) } }
      if count > 4 {
        // In a stream, a pause gathers a batch, where a wake-up for each message would cost more than the message.
        Thread.sleep(forTimeInterval: 0.0005)
      } else if count > 0 {
        // The C client would hold a lone message back for a millisecond. The answer does not matter.
        try? client.flush(timeout: .milliseconds(1))
      }
      return nil
    }

    /// Returns `false` if the server was lost, and part of the batch must wait for the next.
    private func publish() -> Bool {
      while !batch.isEmpty {
        var (count, size) = (0, 0)
        defer { outbox.release(count: count, size: size) }
        while size < 1 << 16, let message = batch.first {
          let error = failure { () throws(NATSError) in try client.publish(message) }
          if error?.kind == .bufferFull || error?.kind == .closed { return false }
          batch.removeFirst()
          (count, size) = (count + 1, size + message.size)
          guard let error else { continue }
          // Part of it may have gone out, so it is not tried again.
          report(NATSError(error.kind, "A message on \(message.subject.quoted) was lost: \(error)"))
          if error.kind != .tooLarge { return false }
        }
      }
      batch = []
      return true
    }

    private func failure(of body: () throws(NATSError) -> Void) -> NATSError? {
      do { try body() } catch { return error }
      return nil
    }
  }
#endif
