#if NATS
  import Dispatch

  /// The C client's connections to one server, which are lost together.
  ///
  /// The server sends the main one nothing that this published itself. A member of a group must get its share of those values
  /// too, so members have a second connection, from when the first of them subscribes.
  ///
  /// It blocks, so only the connection's thread touches it.
  final class ServerLink {
    let client: Client
    private var groupClient: Client?

    init(_ client: Client) { self.client = client }

    var loss: NATSError? { client.loss ?? groupClient?.loss }

    /// The server has the members' subscriptions when this returns, so that what the main connection sends next reaches them.
    func subscribe(_ routes: some Sequence<String>) throws(NATSError) {
      let (subjects, members) = Self.sort(routes)
      for subject in subjects { try client.subscribe(route: subject) }
      guard !members.isEmpty else { return }
      let groupClient = try connectForGroups()
      for member in members { try groupClient.subscribe(route: member) }
      try groupClient.flush(timeout: client.options.timeout)
    }

    /// What the server has given to a member goes to nobody else, so that is always handed over.
    func unsubscribe(_ routes: [String], handingOver: Bool = false) throws(NATSError) {
      let (subjects, members) = Self.sort(routes)
      if !members.isEmpty, let groupClient {
        // When the server answers, it has given the members their share of what the main connection sent.
        if handingOver, client.hasMessagesInFlight { try client.flush(timeout: client.options.timeout) }
        try groupClient.drain(members)
        try groupClient.flush(timeout: client.options.timeout)
      }
      if handingOver, !subjects.isEmpty {
        try client.flush(timeout: client.options.timeout)
        client.waitForArrivals()
      }
      for subject in subjects { try client.unsubscribe(subject) }
    }

    /// Before it leaves a server that still answers.
    func handOverArrivals() throws(NATSError) {
      try groupClient?.drain(groupClient?.routes ?? [])
      client.waitForArrivals()
    }

    func close() {
      groupClient.take()?.close()
      client.close()
    }

    private func connectForGroups() throws(NATSError) -> Client {
      if let groupClient { return groupClient }
      var options = client.options
      options.requiresTLS = options.requiresTLS || client.hasTLS
      let new = Client(client.address, options: options, callbacks: client.callbacks)
      groupClient = new
      do { try new.connect(within: options.timeout) } catch { throw error.prefixed("The connection for groups failed") }
      return new
    }

    private static func sort(_ routes: some Sequence<String>) -> (subjects: [String], members: [String]) {
      var (subjects, members): ([String], [String]) = ([], [])
      for route in routes {
        if GroupMember(route: route) == nil { subjects.append(route) } else { members.append(route) }
      }
      return (subjects, members)
    }
  }
#endif
