#if NATS
  import Foundation
  import Observable

  /// A connection to a NATS server or cluster, which carries the values of ``NATSEmitter``s between processes.
  ///
  /// Any thread may use it. It reconnects by itself for as long as it is open. It closes when it, its dictionaries, its
  /// emitters and their `Events` have all been released.
  public final class NATSConnection: Sendable {
    /// Whether a connection has a server.
    public enum State: Sendable {
      /// Values flow.
      case connected
      /// The server was lost. Sent values wait in the send buffer, and others' values are missed.
      case reconnecting
      /// It was closed, or every server refused its credentials twice running. Its subscriptions have ended.
      case closed
    }

    private let router: Router
    let session: Session
    let followers: Followers

    private init(options: NATSOptions) {
      router = Router()
      let reporter = Reporter()
      let buffer = ReceiveBuffer(router: router, limit: options.receiveBufferSize, reporter: reporter)
      let thread = ConnectionThread(router: router, options: options, receiveBuffer: buffer, reporter: reporter)
      followers = Followers(options: options, requests: thread.requests, reporter: reporter, budget: buffer.budget)
      session = Session(
        router: router, options: options, reporter: reporter, receiveBuffer: buffer, thread: thread, part: followers)
    }

    /// Connects to one of the servers, and learns the rest of its cluster.
    ///
    /// - Parameters:
    ///   - servers: Addresses such as `nats://host:4222` or `tls://host:4222`. They are tried in a random order. One
    ///     that is slow to answer does not keep the next from being tried.
    ///   - options: Credentials, timeouts and limits.
    /// - Throws: Within the timeout, a ``NATSError`` with the cause, or `CancellationError`. With
    ///   ``NATSOptions/waitsForServer`` there is no time limit, and only a server's refusal is an error.
    public static func connect(to servers: [String], options: NATSOptions = NATSOptions()) async throws
      -> NATSConnection
    {
      let addresses = try options.validate(servers: servers)
      var options = options
      if options.caFile != nil || options.certificateFile != nil || addresses.contains(where: \.requiresTLS) {
        options.requiresTLS = true
      }
      let connection = NATSConnection(options: options)
      try await connection.session.open(at: addresses)
      return connection
    }

    /// An emitter whose values travel as JSON. Emitters of one subject hear each other, whatever their types.
    ///
    /// - Throws: A ``NATSError`` unless the subject is words of visible ASCII between dots, with no `*` or `>`.
    public func emitter<Value: Codable & Sendable>(_ type: Value.Type, subject: String) throws -> NATSEmitter<Value> {
      try NATSEmitter(router: router, session: session, subject: subject, codec: Codec())
    }

    /// An emitter whose values travel in the caller's format. Both closures may run on several threads at once.
    public func emitter<Value: Sendable>(
      _ type: Value.Type, subject: String, encode: @escaping @Sendable (Value) throws -> Data,
      decode: @escaping @Sendable (Data) throws -> Value
    ) throws -> NATSEmitter<Value> {
      try NATSEmitter(router: router, session: session, subject: subject, codec: Codec(encode: encode, decode: decode))
    }

    /// Whether it has a server. Changes come on a background queue, and subscriptions end after `.closed`.
    public var state: ReadOnlyValue<State> { session.reporter.state.readOnly }

    /// What no call can throw, such as an undecodable message, a slow consumer or a refused permission. They may come on
    /// any thread, and end with the connection. While it has no subscriber, up to ten a minute go to standard error.
    public var problems: Events<NATSError> { session.reporter.problems.events }

    /// Returns when the server has every subscription made and every value sent before, but for values lost in an outage.
    /// While reconnecting, it waits for a server. If the server is lost meanwhile with values on their way, it throws.
    ///
    /// - Throws: Within the timeout, a ``NATSError``, or `CancellationError`.
    /// - Complexity: O(*n* log *n*) in the connection's subscriptions, and one round trip.
    public func flush() async throws {
      defer { extendLifetime(self) }
      try await session.flush()
    }

    /// Stops taking values, lets the handlers finish those that have arrived, sends their replies, and ends all subscriptions.
    ///
    /// It gives up on a handler or a server only when the timeout has gone by without progress, and then counts what was left
    /// in ``problems``. It goes on in a cancelled task. It does not wait for streams to be read, nor for the handler that
    /// calls it. Later sends throw.
    public func close() async { await session.closeAndWait(for: router) }
  }
#else
  /// Stands in for the bridge, to say why it is missing.
  @available(*, unavailable, message: "add the trait \"NATS\" to your dependency on Observable")
  public enum NATSConnection {}
#endif
