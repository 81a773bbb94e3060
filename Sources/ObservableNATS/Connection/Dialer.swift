#if NATS
  import Foundation
  import Synchronization

  /// Finds a server, in rounds of attempts. Each attempt is a fresh connection of the C client.
  ///
  /// It blocks, so only the connection's thread touches it.
  final class Dialer {
    /// The attempts of one round, each on a thread of its own.
    private final class Race: Sendable {
      typealias Ending = (client: Client, failure: NATSError?)

      /// Absent when the round is over.
      private let endings: Mutex<[Ending]?> = Mutex([])

      func start(_ client: Client, within limit: Duration, alarm: Alarm) {
        Thread.detachNewThread { [self] in
          var failure: NATSError?
          do throws(NATSError) { try client.connect(within: limit) } catch { failure = error }
          if endings.withLock({ $0?.insert((client, failure), at: 0) }) == nil { client.close() } else { alarm.ring() }
        }
      }

      func next() -> Ending? { endings.withLock { $0?.popLast() } }

      func end() { for ending in endings.withLock({ $0.take() }) ?? [] { ending.client.close() } }
    }

    let servers: Servers
    private var options: NATSOptions
    private let callbacks: Client.Callbacks
    private let alarm: Alarm
    private let isClosed: () -> Bool
    /// Clients whose server did not answer are used again, since reading the system's certificates is slow. After any
    /// answer the next is a new one, which finds files that have been renewed.
    private var unanswered: [String: Client] = [:]

    /// When the round after one that fails now is due. The jitter keeps a server's clients from returning all at once.
    var nextRound: DispatchTime { .now() + options.reconnectDelay * Double.random(in: 1...1.2) }

    /// The alarm must ring when `isClosed` changes.
    init(
      _ addresses: [Address], options: NATSOptions, callbacks: Client.Callbacks, alarm: Alarm,
      isClosed: @escaping () -> Bool
    ) {
      servers = Servers(addresses, options: options)
      (self.options, self.callbacks, self.alarm, self.isClosed) = (options, callbacks, alarm, isClosed)
    }

    deinit { forgetUnanswered() }

    /// Returns the first server that answers, and that `prepare` accepts.
    ///
    /// The next attempt starts when one has failed, or has had its share of the timeout. A slow one goes on meanwhile, so
    /// neither a long list nor a silent server makes the round fail.
    ///
    /// - Throws: What a server answered, or else why the last one gave no answer.
    func round(of addresses: [Address], prepare: (ServerLink) throws(NATSError) -> Void = { _ in }) throws(NATSError)
      -> ServerLink
    {
      let (race, share, end) = (
        Race(), options.timeout / max(addresses.count, 1), ContinuousClock.now + options.timeout
      )
      var (untried, running, nextStart, failure): (_, _, DispatchTime, NATSError?) = (addresses[...], 0, .now(), nil)
      defer {
        race.end()
        alarm.ring()  // The caller may have been rung for too.
      }
      while !isClosed(), running > 0 || !untried.isEmpty {
        if let (client, refusal) = race.next() {
          (running, nextStart) = (running - 1, .now())
          do {
            return try accept(client, refusal, prepare)
          } catch {
            servers.noteAttempt(at: client.address, failure: error)
            if failure?.isSilence ?? true { failure = error }
          }
        } else if nextStart <= .now(), let address = untried.popFirst() {
          let client =
            unanswered.removeValue(forKey: address.url) ?? Client(address, options: options, callbacks: callbacks)
          race.start(client, within: max(end - .now, share), alarm: alarm)
          (running, nextStart) = (running + 1, .now() + share)
        } else {
          alarm.wait(until: untried.isEmpty ? .distantFuture : nextStart)
        }
      }
      throw failure ?? .closed
    }

    private func accept(_ client: Client, _ refusal: NATSError?, _ prepare: (ServerLink) throws(NATSError) -> Void)
      throws(NATSError) -> ServerLink
    {
      if let refusal {
        let isReusable = refusal.isSilence && client.options.requiresTLS == options.requiresTLS
        if isReusable { unanswered[client.address.url] = client } else { client.close() }
        throw refusal
      }
      let link = ServerLink(client)
      // Otherwise whoever answers next at one of the addresses could get the credentials, just by offering no TLS.
      if client.hasTLS { options.requiresTLS = true }
      forgetUnanswered()
      do throws(NATSError) {
        if options.requiresTLS, !client.hasTLS, !client.options.requiresTLS {
          throw NATSError(.tls, "The server has no TLS")
        }
        try prepare(link)
      } catch {
        link.close()
        throw error
      }
      servers.noteAttempt(at: client.address, failure: nil)
      return link
    }

    private func forgetUnanswered() {
      for client in unanswered.values { client.close() }
      unanswered = [:]
    }
  }
#endif
