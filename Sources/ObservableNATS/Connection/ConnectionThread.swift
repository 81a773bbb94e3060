#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// Does all that may block in the C client: it connects, subscribes, publishes and flushes.
  ///
  /// It has a thread of its own. On a queue, stalled servers could take every thread that the process's queues share.
  final class ConnectionThread: @unchecked Sendable {
    /// What other threads want of it.
    private struct Orders {
      /// The next flush is shared by all who wait for it, and made by the first.
      var flush: Completion?
      /// Members of groups that are to get nothing new.
      var leavers: [String] = []
      /// Whether the same goes for all present subscribers.
      var withdrawsAll: Bool = false
      /// What to keep until that is done. Absent while there is no server.
      var holds: [any AnyObject & Sendable]?
      var isClosed: Bool = false
    }

    /// Passes an object on to the receive buffer when it is released.
    private final class Handover: Sendable {
      let object: any AnyObject & Sendable
      let receiveBuffer: ReceiveBuffer

      init(object: any AnyObject & Sendable, receiveBuffer: ReceiveBuffer) {
        (self.object, self.receiveBuffer) = (object, receiveBuffer)
      }

      deinit { receiveBuffer.hold(object) }
    }

    let sendBuffer: SendBuffer
    let requests: Requests
    private let options: NATSOptions
    private let interests: Interests
    private let receiveBuffer: ReceiveBuffer
    private let reporter: Reporter
    private let alarm: Alarm = Alarm()
    private let orders: Mutex<Orders> = Mutex(Orders())
    /// Those that it is working on. Only the thread touches it.
    private var flushes: [Completion] = []
    /// Taken from the send buffer, and not yet published. Only the thread touches it.
    private var backlog: [(batch: MessageBatch, next: Int)] = []

    private var isClosed: Bool { orders.withLock { $0.isClosed } }

    init(router: Router, options: NATSOptions, receiveBuffer: ReceiveBuffer, reporter: Reporter) {
      (self.options, self.receiveBuffer, self.reporter) = (options, receiveBuffer, reporter)
      (interests, requests) = (Interests(router: router), Requests(alarm: alarm))
      sendBuffer = SendBuffer(limit: options.sendBufferSize, alarm: alarm)
    }

    /// Returns the outcome of connecting. It calls `completion` when it has closed, or has been turned away for good.
    func start(at addresses: [Address], completion: @escaping @Sendable () -> Void) -> ObserverStream<NATSError?> {
      let opened = Completion()
      let thread = Thread { [self] in
        do throws(NATSError) { try run(at: addresses) { opened.send(nil) } } catch { opened.send(error) }
        close()
        requests.setObstacle(.closed)
        takeFlush()
        endFlushes(.closed)
        completion()
      }
      thread.name = "NATS connection"
      defer { thread.start() }
      return opened.values()
    }

    func note(_ route: String, isObserved: Bool) {
      interests.note(route, isObserved: isObserved)
      alarm.ring()
    }

    func noteNewSubscriber(to subjects: () -> [String]) {
      if interests.noteNewSubscriber(to: subjects) { alarm.ring() }
    }

    /// Has the server send nothing more to that member of a group, or with `nil` to any present subscriber. It keeps the
    /// object until what was on its way is in the receive buffer.
    func withdraw(_ member: String?, holding object: any AnyObject & Sendable) {
      let isOnline = orders.withLock {
        if member == nil { $0.withdrawsAll = true }
        if let member, $0.holds != nil { $0.leavers.append(member) }
        return $0.holds?.append(object) != nil
      }
      if isOnline { alarm.ring() }
    }

    /// The same, until the member has had it.
    func finish(_ member: String, holding object: any AnyObject & Sendable) {
      withdraw(member, holding: Handover(object: object, receiveBuffer: receiveBuffer))
    }

    func flush() throws -> ObserverStream<NATSError?> {
      defer { alarm.ring() }
      return try orders.withLock {
        if $0.isClosed { throw NATSError.closed }
        let outcome = $0.flush ?? Completion()
        $0.flush = outcome
        return outcome.values()
      }
    }

    /// If it has a server, it sends what it can before it stops.
    func close() {
      sendBuffer.close()
      orders.withLock { $0.isClosed = true }
      alarm.ring()
    }

    private func run(at addresses: [Address], didOpen: () -> Void) throws(NATSError) {
      let callbacks = Client.Callbacks(
        arrived: { [receiveBuffer] in receiveBuffer.add($0) }, dropped: { [reporter] in reporter.countDrops($0) },
        failed: { [self] in
          interests.note($0)
          if !requests.refuse($0) { reporter.report($0) }
        }, changed: { [alarm] in alarm.ring() })
      let dialer = Dialer(addresses, options: options, callbacks: callbacks, alarm: alarm) { self.isClosed }
      var successor = serve(try open(dialer), dialer, begin: didOpen)
      while let link = reconnect(dialer, trying: successor) {
        successor = serve(link, dialer) { reporter.announce(.connected) }
      }
    }

    // MARK: Without a server

    private func open(_ dialer: Dialer) throws(NATSError) -> ServerLink {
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
    private func reconnect(_ dialer: Dialer, trying successor: ServerLink?) -> ServerLink? {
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
    private func resubscribe(_ link: ServerLink) throws(NATSError) {
      if orders.withLock({ exchange(&$0.withdrawsAll, with: false) }) {
        _ = (interests.update(everything: true), interests.withdrawAll())
      }
      try link.subscribe(interests.restart())
      try link.client.flush(timeout: options.timeout)
    }

    private func pause(until end: DispatchTime) {
      while !isClosed, .now() < end { alarm.wait(until: end) }
    }

    // MARK: With a server

    /// Uses the server until that or the connection ends. If the server is shutting down, it returns another.
    private func serve(_ link: ServerLink, _ dialer: Dialer, begin: () -> Void) -> ServerLink? {
      let client = link.client
      orders.withLock { $0.holds = [] }
      defer {
        link.close()
        _ = orders.withLock { $0.holds.take() }
      }
      sendBuffer.setLargestPayload(client.largestPayload)
      sendBuffer.isOnline = true
      requests.setObstacle(nil)
      if !isClosed { begin() }
      var (successor, nextMove): (ServerLink?, DispatchTime) = (nil, .now())
      do {
        while !isClosed, successor == nil {
          try write(to: link, isLast: false)
          if client.isLameDuck, nextMove <= .now() {
            (successor, nextMove) = (findSuccessor(of: client, dialer), dialer.nextRound)
          } else {
            alarm.wait(until: min(client.isLameDuck ? nextMove : .distantFuture, client.flushDue))
          }
        }
        try write(to: link, isLast: true)
        try link.handOverArrivals()
      } catch {
        // With nothing at stake but subscriptions, a flush can go on with the next server.
        if client.hasMessagesInFlight || isClosed { endFlushes(error) }
        reporter.report(error.prefixed("Left \(client.address.endpoint)"))
      }
      sendBuffer.isOnline = false
      requests.setObstacle(isClosed ? .closed : .offline)
      dialer.servers.leave(client.address, peers: client.peers)
      if !isClosed { reporter.announce(.reconnecting) }
      return successor
    }

    /// The new client subscribes only after the old one has closed, so that nothing arrives twice.
    private func findSuccessor(of client: Client, _ dialer: Dialer) -> ServerLink? {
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

    /// Throws if the server is of no more use.
    private func write(to link: ServerLink, isLast: Bool) throws(NATSError) {
      if let loss = link.loss { throw loss }
      let client = link.client
      takeFlush()
      let hasMessages = try subscribeSendAndWithdraw(on: link)
      let isAwaited = isLast || !flushes.isEmpty || client.flushDue <= .now()
      guard try requests.write(to: client) || isAwaited || hasMessages else { return }
      do {
        // Unasked, this sends a lone message at once, which the C client would hold back for a millisecond. In a stream,
        // the next batch gathers meanwhile.
        try client.flush(timeout: isAwaited ? options.timeout : .milliseconds(1))
        sendBuffer.setLargestPayload(client.largestPayload)
        endFlushes(nil)
      } catch {
        // A slow answer alone is no reason to leave. The pings decide that.
        if isLast || error.kind != .timedOut { throw error }
        endFlushes(error)
      }
    }

    /// A subscription must reach the server before what was sent after it, and a withdrawal after what was sent before it. So
    /// the three are taken up in the reverse of the order in which they go out. Returns whether there were messages.
    private func subscribeSendAndWithdraw(on link: ServerLink) throws(NATSError) -> Bool {
      let (leavers, withdrawsAll, holds) = orders.withLock {
        (exchange(&$0.leavers, with: []), exchange(&$0.withdrawsAll, with: false), exchange(&$0.holds, with: []) ?? [])
      }
      defer { extendLifetime(holds) }
      if case let batch = sendBuffer.take(), !batch.spans.isEmpty { backlog.append((batch, 0)) }
      let (added, removed) = interests.update(everything: !flushes.isEmpty || withdrawsAll || !leavers.isEmpty)
      let withdrawn = withdrawsAll ? interests.withdrawAll() : Array(Set(leavers))
      try link.unsubscribe(removed)
      try link.subscribe(added)
      let hasMessages = !backlog.isEmpty
      try publish(to: link.client)
      try link.unsubscribe(withdrawn, handingOver: true)
      return hasMessages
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
        try client.keepPace()
        var (count, size) = (0, 0)
        defer {
          if next + count == batch.spans.count { backlog.removeFirst() } else { backlog[0].next += count }
          sendBuffer.release(count: count, size: size)
        }
        for span in batch.spans[next...] {
          if size >= 1 << 16 { break }
          let failure = try client.publish(span, of: batch)
          (count, size) = (count + 1, size + span.size)
          guard let failure else { continue }
          guard failure.kind == .tooLarge else {
            throw failure.prefixed("A message on \(batch[span].subject.quoted) was lost")
          }
          tooLarge = (tooLarge.count + 1, batch[span].subject)
        }
      }
    }
  }
#endif
