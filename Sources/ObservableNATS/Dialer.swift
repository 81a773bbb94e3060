#if NATS
  import Dispatch

  /// Finds a server, in rounds of attempts. Each attempt is a fresh connection of the C client.
  ///
  /// It blocks, so only the writer's thread touches it.
  final class Dialer {
    let servers: Servers
    private var options: NATSOptions
    /// The limit on one attempt.
    private let share: Duration
    private let makeClient: (Address, NATSOptions) -> Client
    private let isClosed: () -> Bool
    /// Clients whose server did not answer are used again, since reading the system's certificates is slow. After any
    /// answer the next is a new one, which finds files that have been renewed.
    private var unanswered: [String: Client] = [:]

    /// When the round after one that fails now is due. The jitter keeps a server's clients from returning all at once.
    var nextRound: DispatchTime { .now() + options.reconnectDelay * Double.random(in: 1...1.2) }

    init(
      _ addresses: [Address], options: NATSOptions, makeClient: @escaping (Address, NATSOptions) -> Client,
      isClosed: @escaping () -> Bool
    ) {
      (servers, share) = (Servers(addresses, options: options), options.timeout / addresses.count)
      (self.options, self.makeClient, self.isClosed) = (options, makeClient, isClosed)
    }

    deinit { forgetUnanswered() }

    /// Returns the first client that connects, and that `prepare` accepts.
    ///
    /// - Throws: What a server answered, or else why the last one gave no answer.
    func round(of addresses: [Address], prepare: (Client) throws(NATSError) -> Void = { _ in }) throws(NATSError)
      -> Client
    {
      var failure: NATSError?
      for address in addresses where !isClosed() {
        let client = unanswered.removeValue(forKey: address.url) ?? makeClient(address, options)
        do {
          try client.connect(within: share)
          if client.hasTLS { requireTLS() }
          try prepare(client)
          servers.noteAttempt(at: address, failure: nil)
          forgetUnanswered()
          return client
        } catch {
          if error.isSilence, !client.isOpen { unanswered[address.url] = client } else { client.close() }
          servers.noteAttempt(at: address, failure: error)
          if failure?.isSilence ?? true { failure = error }
        }
      }
      throw failure ?? .closed
    }

    /// Otherwise whoever answers next at one of the addresses could get the credentials, just by offering none.
    private func requireTLS() {
      options.requiresTLS = true
      forgetUnanswered()
    }

    private func forgetUnanswered() {
      for client in unanswered.values { client.close() }
      unanswered = [:]
    }
  }
#endif
