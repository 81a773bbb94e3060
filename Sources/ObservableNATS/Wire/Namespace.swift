#if NATS
  import Observable

  /// The NATS subjects of one emitter: its own, a dot, and one token for a key. docs/nats-reference.md gives the format.
  struct Namespace: Sendable {
    private let prefix: String
    private let limit: Int
    /// The subject that matches every key.
    let wildcard: String

    init(_ subject: String, limit: Int) throws(NATSError) {
      guard subject.utf8.count + 2 <= limit else {
        throw NATSError(.invalidArgument, "The subject \(subject.quoted) leaves no room for a key in \(limit) bytes")
      }
      try Self.checkWords(of: subject, "subject")
      (prefix, wildcard, self.limit) = (subject + ".", subject + ".*", limit)
    }

    func subject(for key: String) throws(NATSError) -> String {
      try Escaping.token.subject(prefix, key: key, limit: limit)
    }

    /// The group must fit beside the subject in the line that subscribes.
    func member(of group: String, subject: String) throws(NATSError) -> GroupMember {
      guard subject.utf8.count + 1 + group.utf8.count <= limit else {
        throw NATSError(.tooLarge, "The group \(group.quoted) and its subject take more than \(limit) bytes")
      }
      try Self.checkWords(of: group, "group")
      return GroupMember(subject: subject, group: group)
    }

    /// What the router's patterns are matched against: one word that no route starts with, and then the key as it is.
    static func topic(_ key: String, wildcard: String) -> String {
      String(
        decoding: [UInt8(ascii: " ")] + wildcard.utf8.map { $0 == UInt8(ascii: ".") ? UInt8(ascii: " ") : $0 },
        as: UTF8.self)
        + "." + key
    }

    func topicPattern(_ pattern: TopicPattern) -> TopicPattern {
      TopicPattern(validating: Self.topic(pattern.description, wildcard: wildcard))!
    }

    private static func checkWords(of name: String, _ what: String) throws(NATSError) {
      let words = name.utf8.split(separator: UInt8(ascii: "."), omittingEmptySubsequences: false)
      guard words.allSatisfy({ !$0.isEmpty && $0.allSatisfy { (0x21...0x7E).contains($0) && !"*>".utf8.contains($0) } })
      else {
        throw NATSError(
          .invalidArgument, "The \(what) \(name.quoted) must be words of visible ASCII between dots, with no * or >")
      }
    }

    /// Takes a subject apart, if it ends in a key.
    static func parse(_ subject: String) -> (wildcard: String, key: String)? {
      guard let dot = subject.utf8.lastIndex(of: UInt8(ascii: ".")),
        let key = Escaping.token.key(spelt: String(decoding: subject.utf8[dot...].dropFirst(), as: UTF8.self))
      else { return nil }
      return (String(decoding: subject.utf8[...dot], as: UTF8.self) + "*", key)
    }
  }

  /// A subscription in a queue group. Each has a NATS subscription of its own, so the server shares the work among them all.
  struct GroupMember: Sendable {
    let subject: String
    let group: String

    /// The number tells it from others of its kind. Neither a subject nor a group has a space in it.
    func route(number: Int) -> String { "\(subject) \(group) \(number)" }
  }

  extension GroupMember {
    /// Gives `nil` for a route that is a plain subject.
    init?(route: String) {
      let parts = route.utf8.split(separator: UInt8(ascii: " "))
      guard parts.count == 3 else { return nil }
      self.init(subject: String(Substring(parts[0])), group: String(Substring(parts[1])))
    }
  }
#endif
