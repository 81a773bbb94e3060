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
      // No key shrinks below a third on its way to a token, so a huge one is refused unread.
      if key.utf8.count / 4 <= limit {
        let subject = prefix + Self.token(for: key)
        if subject.utf8.count <= limit { return subject }
      }
      throw NATSError(.tooLarge, "The key \(key.quoted) makes a subject of more than \(limit) bytes")
    }

    /// Takes a subject apart. Each key has one spelling, so any other gives `nil`.
    static func parse(_ subject: String) -> (wildcard: String, key: String)? {
      guard let dot = subject.utf8.lastIndex(of: UInt8(ascii: ".")) else { return nil }
      let token = String(decoding: subject.utf8[dot...].dropFirst(), as: UTF8.self)
      let key = token.utf8.allSatisfy(isPlain) ? token : unescape(token)
      guard Self.token(for: key).utf8.elementsEqual(token.utf8) else { return nil }
      return (String(decoding: subject.utf8[...dot], as: UTF8.self) + "*", key)
    }

    private static func token(for key: String) -> String {
      if key.utf8.allSatisfy(isPlain) { return key.isEmpty ? "%" : key }
      var token = ""
      // Private to the toolchain, but the very form that `==` compares. Foundation normalises by other tables, and so
      // would split some equal keys. `keysAreEscapedAsDocumentedInBothDirections` has such a key, and catches a change.
      key._withNFCCodeUnits { byte in
        token +=
          isPlain(byte)
          ? String(Unicode.Scalar(byte)) : (byte < 16 ? "%0" : "%") + String(byte, radix: 16, uppercase: true)
      }
      return token
    }

    /// Lenient, since `parse` checks the result.
    private static func unescape(_ token: String) -> String {
      let parts = token.utf8.split(separator: UInt8(ascii: "%"), omittingEmptySubsequences: false)
      var bytes = Array(parts[0])
      for part in parts.dropFirst() {
        if let byte = UInt8(Substring(part.prefix(2)), radix: 16) { bytes.append(byte) }
        bytes += part.dropFirst(2)
      }
      return String(decoding: bytes, as: UTF8.self)
    }

    private static func isPlain(_ byte: UInt8) -> Bool {
      switch Unicode.Scalar(byte) {
      case "a"..."z", "A"..."Z", "0"..."9", "-", "_": true
      default: false
      }
    }
  }
#endif
