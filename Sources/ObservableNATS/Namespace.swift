#if NATS
  /// The NATS subjects of one emitter: its own, a dot, and one token for a key. docs/nats.md gives the format.
  struct Namespace: Sendable {
    private let prefix: String
    private let limit: Int
    /// The subject that matches every key.
    let wildcard: String

    init(_ subject: String, limit: Int) throws(NATSError) {
      guard subject.utf8.count + 2 <= limit else {
        throw NATSError(.invalidArgument, "The subject \(subject.quoted) leaves no room for a key in \(limit) bytes")
      }
      let tokens = subject.utf8.split(separator: UInt8(ascii: "."), omittingEmptySubsequences: false)
      guard
        tokens.allSatisfy({ !$0.isEmpty && $0.allSatisfy { (0x21...0x7E).contains($0) && !"*>".utf8.contains($0) } })
      else {
        throw NATSError(
          .invalidArgument, "The subject \(subject.quoted) must be words of visible ASCII between dots, with no * or >")
      }
      (prefix, wildcard, self.limit) = (subject + ".", subject + ".*", limit)
    }

    func subject(for key: String) throws(NATSError) -> String {
      try Escaping.token.subject(prefix, key: key, limit: limit)
    }

    /// Takes a subject apart, if it ends in a key.
    static func parse(_ subject: String) -> (wildcard: String, key: String)? {
      guard let dot = subject.utf8.lastIndex(of: UInt8(ascii: ".")),
        let key = Escaping.token.key(spelt: String(decoding: subject.utf8[dot...].dropFirst(), as: UTF8.self))
      else { return nil }
      return (String(decoding: subject.utf8[...dot], as: UTF8.self) + "*", key)
    }
  }
#endif
