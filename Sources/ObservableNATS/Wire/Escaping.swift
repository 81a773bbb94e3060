#if NATS
  /// How any string is spelt in a subject. docs/nats-reference.md gives both formats, and neither may change.
  enum Escaping {
    /// An emitter's key, as one token.
    case token
    /// A bucket's key, which may be several.
    case bucketKey

    private var mark: Unicode.Scalar { self == .token ? "%" : "=" }

    static func isPlain(_ text: String) -> Bool {
      for byte in text.utf8 where !isPlain(byte) { return false }
      return true
    }

    private static func isPlain(_ byte: UInt8) -> Bool {
      (byte | 0x20) &- UInt8(ascii: "a") < 26 || byte &- UInt8(ascii: "0") < 10 || byte == UInt8(ascii: "-")
        || byte == UInt8(ascii: "_")
    }

    func subject(_ prefix: String, key: String, limit: Int) throws(NATSError) -> String {
      // No key shrinks below a third when it is spelt, so a huge one is refused unread.
      if key.utf8.count / 4 <= limit {
        let subject = prefix + spelling(of: key)
        if subject.utf8.count <= limit { return subject }
      }
      throw NATSError(.tooLarge, "The key \(key.quoted) makes a subject of more than \(limit) bytes")
    }

    /// Each key has one spelling, so any other gives `nil`.
    func key(spelt text: String) -> String? {
      let key = Self.isPlain(text) ? text : unescape(text)
      return spelling(of: key).utf8.elementsEqual(text.utf8) ? key : nil
    }

    private func spelling(of key: String) -> String {
      if Self.isPlain(key) { return key.isEmpty ? String(mark) : key }
      var (bytes, text): ([UInt8], String) = ([], "")
      // Private to the toolchain, but the very form that `==` compares. Foundation normalises by other tables, and so
      // would split some equal keys. `keysAreEscapedAsDocumentedInBothDirections` has such a key, and catches a change.
      key._withNFCCodeUnits { bytes.append($0) }
      for (index, byte) in bytes.enumerated() {
        text +=
          keeps(index, of: bytes)
          ? String(Unicode.Scalar(byte)) : "\(mark)\(byte < 16 ? "0" : "")\(String(byte, radix: 16, uppercase: true))"
      }
      return text
    }

    private func keeps(_ index: Int, of bytes: [UInt8]) -> Bool {
      switch (self, Unicode.Scalar(bytes[index])) {
      case (.bucketKey, "/"): true
      case (.bucketKey, "."):
        [index - 1, index + 1].allSatisfy { bytes.indices.contains($0) && bytes[$0] != bytes[index] }
      default: Self.isPlain(bytes[index])
      }
    }

    /// Lenient, since the caller checks the result.
    private func unescape(_ text: String) -> String {
      let parts = text.utf8.split(separator: UInt8(ascii: mark), omittingEmptySubsequences: false)
      var bytes = Array(parts[0])
      for part in parts.dropFirst() {
        if let byte = UInt8(Substring(part.prefix(2)), radix: 16) { bytes.append(byte) }
        bytes += part.dropFirst(2)
      }
      return String(decoding: bytes, as: UTF8.self)
    }
  }
#endif
