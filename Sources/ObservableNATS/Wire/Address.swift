#if NATS
  /// Where a server is. It may hold a secret, so only its `endpoint` goes into a message.
  struct Address: Sendable {
    /// The credentials with their `@`, or nothing.
    private(set) var login: String
    let host: String
    let port: UInt16
    let requiresTLS: Bool
    /// What its certificate must name, if that is not the host.
    private(set) var certificateName: String?

    var endpoint: String { "\(host):\(port)" }
    var url: String { "nats://\(login)\(endpoint)" }
    private var isNumeric: Bool { host.hasPrefix("[") || host.allSatisfy { $0.isNumber || $0 == "." } }

    /// Refuses what the C client would misread.
    init?(_ text: String) {
      let form = #/(?:(nats|tls)://)?([^\s"\\/@]+@)?([\w.-]+|\[[0-9A-Fa-f:.]+\])(?::([0-9]+)/?)?/#
      guard text.utf8.count <= 4096, text.utf8.allSatisfy({ $0 > 0x20 && $0 < 0x7F }),
        let match = text.wholeMatch(of: form), let port = UInt16(match.4 ?? "4222"), port > 0
      else { return nil }
      (login, host, self.port, requiresTLS) = (String(match.2 ?? ""), String(match.3), port, match.1 == "tls")
    }

    /// Another server of this one's cluster. A cluster tells of its servers by number, and has one certificate for a name.
    func peer(_ text: String, login: String) -> Address? {
      guard var peer = Address(text) else { return nil }
      peer.login = login
      if peer.isNumeric { peer.certificateName = isNumeric ? certificateName : host }
      return peer
    }
  }
#endif
