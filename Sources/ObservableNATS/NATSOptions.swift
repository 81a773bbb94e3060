#if NATS
  import Foundation

  /// How to connect. Printing or dumping it shows neither the password nor the token.
  public struct NATSOptions: Sendable {
    /// The user's name, with ``password``.
    public var user: String?
    /// The user's password.
    public var password: String?
    /// A token, in place of a user and a password.
    public var token: String?
    /// The path of a `.creds` file, which holds a user's JWT and seed.
    public var credentialsFile: String?
    /// Whether to refuse a server that has no TLS. A ``caFile``, a ``certificateFile`` or a `tls://` address implies it.
    public var requiresTLS: Bool = false
    /// The path of a PEM file of authorities to trust, beside the system's.
    public var caFile: String?
    /// The path of a PEM file with this client's certificate, for a server that asks for one. It goes with ``keyFile``.
    public var certificateFile: String?
    /// The path of a PEM file with the certificate's private key, not encrypted.
    public var keyFile: String?
    /// What the server's monitoring calls this connection.
    public var name: String?
    /// Whether `connect` goes on trying while no server answers, until one does or its task is cancelled.
    public var waitsForServer: Bool = false
    /// The longest that connecting or flushing takes, that closing waits without progress, and that a server may leave a
    /// write waiting.
    public var timeout: Duration = .seconds(5)
    /// The pause between two rounds of attempts to reconnect.
    public var reconnectDelay: Duration = .milliseconds(500)
    /// How often the server is asked for a sign of life. It is given up after two that go unanswered. It also sets
    /// the pace at which dictionaries look for what no server announces.
    public var pingInterval: Duration = .seconds(10)
    /// How many bytes may wait to be sent, while offline above all. Past that, `send` throws.
    public var sendBufferSize: Int = 8 << 20
    /// How many bytes may wait for the handlers, in mailboxes without a policy too. Past that, messages are dropped and reported.
    public var receiveBufferSize: Int = 64 << 20
    /// The most bytes in a subject with its escaped key. Keep it 96 below the servers' `max_control_line`, which they do
    /// not announce.
    public var maximumSubjectLength: Int = 4000

    /// Makes options with these credentials, and the defaults for the rest.
    public init(
      user: String? = nil, password: String? = nil, token: String? = nil, credentialsFile: String? = nil,
      caFile: String? = nil
    ) {
      (self.user, self.password, self.token) = (user, password, token)
      (self.credentialsFile, self.caFile) = (credentialsFile, caFile)
    }

    /// Refuses what the C client would misread. An address is named by its place, since it may hold a secret.
    func validate(servers: [String]) throws(NATSError) -> [Address] {
      func require(_ condition: Bool, _ message: String) throws(NATSError) {
        if !condition { throw NATSError(.invalidArgument, message) }
      }
      try require(!servers.isEmpty, "The list of servers is empty")
      let addresses = servers.map(Address.init)
      for (index, address) in addresses.enumerated() {
        try require(address != nil, "Server \(index + 1) is not of the form nats://host:port or tls://host:port")
      }
      try require((user == nil) == (password == nil), "A user and a password go together")
      try require(user == nil || token == nil, "Give a user or a token, not both")
      for (name, time) in [("timeout", timeout), ("reconnectDelay", reconnectDelay), ("pingInterval", pingInterval)] {
        try require((.milliseconds(1) ... .seconds(86_400)).contains(time), "\(name) must be from 1 ms to a day")
      }
      try require(sendBufferSize >= 0, "sendBufferSize must not be negative")
      try require(receiveBufferSize > 0, "receiveBufferSize must be positive")
      try require(maximumSubjectLength > 0, "maximumSubjectLength must be positive")
      try require(name?.utf8.count ?? 0 <= 256, "name must be at most 256 bytes")
      let files = [
        ("caFile", caFile), ("credentialsFile", credentialsFile), ("certificateFile", certificateFile),
        ("keyFile", keyFile),
      ]
      for case (let name, let path?) in files {
        // With the slash, only a folder is found.
        let isFile = FileManager.default.isReadableFile(atPath: path) && access(path + "/", F_OK) != 0
        try require(isFile, "\(name) \(path.debugDescription) is not a file that can be read")
      }
      try require((certificateFile == nil) == (keyFile == nil), "A certificateFile and a keyFile go together")
      return addresses.compactMap { $0 }
    }
  }

  extension NATSOptions: CustomStringConvertible, CustomReflectable {
    /// The options, with the secrets hidden.
    public var description: String {
      "NATSOptions(\(customMirror.children.map { "\($0.label ?? ""): \($0.value)" }.joined(separator: ", ")))"
    }

    /// The options, with the secrets hidden.
    public var customMirror: Mirror {
      Mirror(
        self,
        children: [
          "user": user ?? "none", "password": password == nil ? "none" : "hidden",
          "token": token == nil ? "none" : "hidden", "credentialsFile": credentialsFile ?? "none",
          "requiresTLS": requiresTLS, "caFile": caFile ?? "none", "certificateFile": certificateFile ?? "none",
          "keyFile": keyFile ?? "none", "name": name ?? "none", "waitsForServer": waitsForServer, "timeout": timeout,
          "reconnectDelay": reconnectDelay,
          "pingInterval": pingInterval, "sendBufferSize": sendBufferSize, "receiveBufferSize": receiveBufferSize,
          "maximumSubjectLength": maximumSubjectLength,
        ])
    }
  }

  extension Duration {
    var milliseconds: Int { Int(self / .milliseconds(1)) }
  }

  func + (time: DispatchTime, span: Duration) -> DispatchTime { time + span / .seconds(1) }
#endif
