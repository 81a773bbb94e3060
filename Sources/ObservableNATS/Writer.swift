#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// Does all that may block in the C client: it connects, subscribes, publishes and flushes.
  ///
  /// It has a thread of its own. On a queue, stalled servers could take every thread that the process's queues share.
  final class Writer: @unchecked Sendable {
    let outbox: Outbox
    let requests: Requests
    private let options: NATSOptions
    private let interests: Interests
    private let inbox: Inbox
    private let reporter: Reporter
    private let alarm: Alarm = Alarm()
    /// The next flush is shared by all who wait for it, and made by the first. Closing sets the deadline.
    private let orders: Mutex<(flush: Outcome?, deadline: DispatchTime?)> = Mutex((nil, nil))
    /// Those that it is working on. Only the thread touches it.
    private var flushes: [Outcome] = []
    /// Taken from the outbox, and not yet published. Only the thread touches it.
    private var backlog: [(batch: Client.Batch, next: Int)] = []

    private var deadline: DispatchTime? { orders.withLock { $0.deadline } }
    private var isClosed: Bool { deadline != nil }

    init(router: Router, options: NATSOptions, inbox: Inbox, reporter: Reporter) {
      (self.options, self.inbox, self.reporter) = (options, inbox, reporter)
      (interests, requests) = (Interests(router: router), Requests(alarm: alarm))
      outbox = Outbox(limit: options.sendBufferSize, alarm: alarm)
    }

    /// Returns the outcome of connecting. It calls `completion` when it has closed, or has been turned away for good.
    func start(at addresses: [Address], completion: @escaping @Sendable () -> Void) -> ObserverStream<NATSError?> {
      let opened = Outcome()
      let thread = Thread { [self] in
        do throws(NATSError) { try run(at: addresses) { opened.send(nil) } } catch { opened.send(error) }
        close()
        requests.setObstacle(.closed)
        takeFlush()
        endFlushes(.closed)
        completion()
      }
      thread.name = "NATS writer"
      defer { thread.start() }
      return opened.values()
    }

    func note(_ subject: String, isObserved: Bool) {
      interests.note(subject, isObserved: isObserved)
      alarm.ring()
    }

    func flush() throws -> ObserverStream<NATSError?> {
      defer { alarm.ring() }
      return try orders.withLock {
        if $0.deadline != nil { throw NATSError.closed }
        let outcome = $0.flush ?? Outcome()
        $0.flush = outcome
        return outcome.values()
      }
    }

    /// If it has a server, it sends what it can before it stops.
    func close() {
      outbox.close()
      orders.withLock { $0.deadline = $0.deadline ?? .now() + options.timeout }
      alarm.ring()
    }

    private func run(at addresses: [Address], didOpen: () -> Void) throws(NATSError) {
      let dialer = Dialer(
        addresses, options: options,
        makeClient: { [self] in
          Client($0, options: $1, inbox: inbox, alarm: alarm, reporter: reporter, requests: requests)
        },
        isClosed: { self.isClosed })
      var successor = serve(try open(dialer), dialer, begin: didOpen)
      while let client = reconnect(dialer, trying: successor) {
        successor = serve(client, dialer) { reporter.announce(.connected) }
      }
    }

    // MARK: Without a server

    private func open(_ dialer: Dialer) throws(NATSError) -> Client {
      while true {
        do {
          return try dialer.round(of: dialer.servers.all)
        } catch {
          guard options.waitsForServer, error.isSilence else { throw error }
          pause(until: dialer.nextRound)
        }
      }
    }

    /// Returns `nil` when it is closed, or turned away for good.
    private func reconnect(_ dialer: Dialer, trying successor: Client?) -> Client? {
      if let successor {
        if !isClosed, (try? resubscribe(successor)) != nil { return successor }
        successor.close()
      }
      var addresses = dialer.servers.notLeft(within: options.reconnectDelay)
      while !isClosed {
        do {
          if !addresses.isEmpty { return try dialer.round(of: addresses, prepare: resubscribe) }
        } catch  where dialer.servers.haveAllRefused {
          reporter.report(NATSError(.closed, "The server ended the connection: \(error)"))
          return nil
        } catch {
          if !isClosed { reporter.report(error.prefixed("Reconnecting failed")) }
        }
        pause(until: dialer.nextRound)
        addresses = dialer.servers.all
      }
      return nil
    }

    /// It flushes, so that a server that refuses the subscriptions costs none of the values that wait.
    private func resubscribe(_ client: Client) throws(NATSError) {
      _ = interests.update(everything: false)
      for subject in interests.subjects { try client.subscribe(subject) }
      try client.flush(timeout: options.timeout)
    }

    private func pause(until end: DispatchTime) {
      while !isClosed, .now() < end { alarm.wait(until: end) }
    }

    // MARK: With a server

    /// Uses the client until that or the connection ends. If its server is shutting down, it returns another.
    private func serve(_ client: Client, _ dialer: Dialer, begin: () -> Void) -> Client? {
      defer { client.close() }
      outbox.setLargestPayload(client.largestPayload)
      outbox.isOnline = true
      requests.setObstacle(nil)
      if !isClosed { begin() }
      var (successor, nextMove): (Client?, DispatchTime) = (nil, .now())
      do {
        while !isClosed, successor == nil {
          try write(to: client, isLast: false)
          if client.isLameDuck, nextMove <= .now() {
            (successor, nextMove) = (findSuccessor(of: client, dialer), dialer.nextRound)
          } else {
            alarm.wait(until: min(client.isLameDuck ? nextMove : .distantFuture, client.flushDue))
          }
        }
        try write(to: client, isLast: true)
        client.waitForArrivals()
      } catch {
        // With nothing at stake but subscriptions, a flush can go on with the next server.
        if client.hasMessagesInFlight || isClosed { endFlushes(error) }
        reporter.report(error.prefixed("Left \(client.address.endpoint)"))
      }
      outbox.isOnline = false
      requests.setObstacle(isClosed ? .closed : .offline)
      dialer.servers.leave(client.address, peers: client.peers)
      if !isClosed { reporter.announce(.reconnecting) }
      return successor
    }

    /// The new client subscribes only after the old one has closed, so that nothing arrives twice.
    private func findSuccessor(of client: Client, _ dialer: Dialer) -> Client? {
      dialer.servers.leave(client.address, peers: client.peers)
      do {
        let others = dialer.servers.all.filter { $0.endpoint != client.address.endpoint }
        return others.isEmpty ? nil : try dialer.round(of: others)
      } catch {
        if !isClosed {
          reporter.report(error.prefixed("\(client.address.endpoint) is shutting down, and moving failed"))
        }
        return nil
      }
    }

    /// Throws if the client is of no more use.
    private func write(to client: Client, isLast: Bool) throws(NATSError) {
      if let loss = client.loss { throw loss }
      takeFlush()
      // In this order, so that a subscription reaches the server before what was sent after it.
      if case let batch = outbox.take(), !batch.places.isEmpty { backlog.append((batch, 0)) }
      let (added, removed) = interests.update(everything: !flushes.isEmpty)
      for subject in removed { try client.unsubscribe(subject) }
      for subject in added { try client.subscribe(subject) }
      let (isAwaited, hasMessages) = (isLast || !flushes.isEmpty || client.flushDue <= .now(), !backlog.isEmpty)
      try publish(to: client)
      guard try requests.write(to: client) || isAwaited || hasMessages else { return }
      do {
        // Unasked, this sends a lone message at once, which the C client would hold back for a millisecond. In a stream,
        // the next batch gathers meanwhile.
        try client.flush(timeout: isAwaited ? options.timeout : .milliseconds(1))
        outbox.setLargestPayload(client.largestPayload)
        endFlushes(nil)
      } catch {
        // A slow answer alone is no reason to leave. The pings decide that.
        if isLast || error.kind != .timedOut { throw error }
        endFlushes(error)
      }
    }

    private func takeFlush() {
      if let flush = orders.withLock({ $0.flush.take() }) { flushes.append(flush) }
    }

    private func endFlushes(_ error: NATSError?) {
      for flush in flushes { flush.send(error) }
      flushes = []
    }

    /// If it throws, the rest waits for the next server.
    private func publish(to client: Client) throws(NATSError) {
      var tooLarge: (count: Int, subject: String) = (0, "")
      defer {
        if tooLarge.count > 0 {
          let text = "Dropped \(tooLarge.count) messages, the last on \(tooLarge.subject.quoted)"
          reporter.report(NATSError(.tooLarge, "\(text): the server's limit is now \(client.largestPayload) bytes"))
        }
      }
      while let (batch, next) = backlog.first {
        if let deadline, deadline < .now() { throw .timedOut(after: options.timeout) }
        try client.keepPace()
        var (count, size) = (0, 0)
        defer {
          if next + count == batch.places.count { backlog.removeFirst() } else { backlog[0].next += count }
          outbox.release(count: count, size: size)
        }
        for place in batch.places[next...] {
          if size >= 1 << 16 { break }
          let failure = try client.publish(place, of: batch)
          (count, size) = (count + 1, size + place.size)
          guard let failure else { continue }
          guard failure.kind == .tooLarge else {
            throw failure.prefixed("A message on \(batch[place].subject.quoted) was lost")
          }
          tooLarge = (tooLarge.count + 1, batch[place].subject)
        }
      }
    }
  }
#endif
