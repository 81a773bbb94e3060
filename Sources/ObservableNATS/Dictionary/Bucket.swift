#if NATS
  import Foundation

  /// A key-value bucket as JetStream's API knows it: its requests, and the meaning of their answers.
  struct Bucket: Sendable {
    /// What the server says of it. Each write has a revision, which counts up.
    struct Status {
      let created: String
      /// Zero if entries do not expire.
      let lifetime: Duration
      /// When the oldest entry expires, by the server's clock.
      var nextExpiry: Date?
      let firstRevision: UInt64
      let lastRevision: UInt64
      let entryCount: Int
      /// With the keys whose last entry is a removal.
      let keyCount: Int
      var size: Int = 0
      /// Whether several servers have a copy.
      var isReplicated: Bool = false
      /// Whether it copies another bucket, and has that one's subjects.
      var isMirror: Bool = false
      /// Whether single entries can be deleted without a marker.
      var allowsDeletion: Bool = false
    }

    /// What a write has removed beside its own key's last value.
    enum Rollup: String {
      case history = "sub"
      case everything = "all"
    }

    /// What a watch is sent.
    enum News {
      /// The payload is absent for a removal. A watch numbers its deliveries from 1.
      case entry(subject: String, payload: Data?, revision: UInt64, delivery: UInt64, rollup: Rollup?)
      /// How far the watch has got. If the server has stopped to hear from it, there is a subject to answer on.
      case heartbeat(revision: UInt64, delivery: UInt64, answer: String?)
      /// The server wants to hear when the watch has got this far.
      case flowControl(answer: String)
    }

    /// The parts of JetStream's answers that matter here, under its names.
    private struct Answer: Decodable {
      struct Failure: Decodable {
        enum CodingKeys: String, CodingKey {
          case description
          case code = "err_code"
          case status = "code"
        }
        let code: Int?
        let status: Int?
        let description: String
      }
      struct Config: Decodable {
        enum CodingKeys: String, CodingKey {
          case mirror
          case age = "max_age"
          case replicas = "num_replicas"
          case deniesDeletion = "deny_delete"
        }
        struct Mirror: Decodable {}
        let age: Int64?
        let replicas: Int?
        let deniesDeletion: Bool?
        let mirror: Mirror?
      }
      struct Contents: Decodable {
        enum CodingKeys: String, CodingKey {
          case messages, bytes
          case first = "first_seq"
          case firstTime = "first_ts"
          case last = "last_seq"
          case keys = "num_subjects"
        }
        let messages: Int
        let bytes: Int?
        let first: UInt64
        let firstTime: String?
        let last: UInt64
        let keys: Int?
      }
      struct Cluster: Decodable {
        /// With the nanoseconds since the leader has heard from it.
        struct Replica: Decodable { let active: Int64? }
        let leader: String?
        let replicas: [Replica]?

        /// A leader that is cut off goes on answering for some ten seconds. The others answer it every second.
        var hasLeader: Bool {
          let others = replicas ?? []
          return leader != nil && 2 * (1 + others.count { $0.active ?? 0 < 3_000_000_000 }) > 1 + others.count
        }
      }

      let error: Failure?
      let created: String?
      let config: Config?
      let state: Contents?
      let cluster: Cluster?
    }

    /// The answer to a write. It has a type of its own, since each field that the decoder looks for costs time.
    private struct Receipt: Decodable {
      let error: Answer.Failure?
      let seq: UInt64?
    }

    private static let decoder: JSONDecoder = JSONDecoder()
    private static let (notFound, nameInUse, tooLarge, notEnabled): (Int, Int, Int, [Int]) = (
      10059, 10058, 10054, [10039, 10076]
    )

    private static let unavailable: Int = 10008

    let name: String
    /// For presence: the longest that an entry may last.
    let lifetime: Duration?
    private let prefix: String
    private let limit: Int

    var stream: String { "KV_" + name }

    init(_ name: String, lifetime: Duration?, limit: Int) throws(NATSError) {
      // A stream's name has at most 255 bytes, and the longest request adds 27 to the bucket's.
      let most = min(252, limit - 27)
      guard !name.isEmpty, name.utf8.count <= most, Escaping.isPlain(name) else {
        throw NATSError(
          .invalidArgument, "The bucket's name \(name.quoted) must be 1 to \(most) ASCII letters, digits, - and _")
      }
      guard lifetime.map((Duration.seconds(1) ... .seconds(365 * 86_400)).contains) ?? true else {
        throw NATSError(.invalidArgument, "The lifetime must be from a second to 365 days")
      }
      (self.name, self.lifetime, prefix, self.limit) = (name, lifetime, "$KV.\(name).", limit)
    }

    /// A mirror's subjects name the bucket that was written to.
    func key(of subject: String, isMirror: Bool) -> String? {
      let start = isMirror ? subject.prefixMatch(of: #/\$KV\.[^.]+\./#).map { String($0.0) } : prefix
      guard let start, subject.utf8.starts(with: start.utf8) else { return nil }
      return Escaping.bucketKey.key(spelt: String(decoding: subject.utf8.dropFirst(start.utf8.count), as: UTF8.self))
    }

    // MARK: Requests

    var inquiry: Request { Request(subject: "$JS.API.STREAM.INFO.\(stream)") }

    /// With the settings that NATS's own clients give a bucket.
    var creation: Request {
      let settings = """
        {"name":"\(stream)","subjects":["\(prefix)>"],"storage":"file","max_msgs_per_subject":1,"discard":"new",\
        "allow_rollup_hdrs":true,"deny_delete":true,"allow_direct":true,"max_age":\((lifetime?.milliseconds ?? 0) * 1_000_000)}
        """
      return Request(subject: "$JS.API.STREAM.CREATE.\(stream)", payload: Data(settings.utf8))
    }

    /// Asks for every entry in order. Asking for each key's last would save reading a bucket's history, but then the
    /// server repeats and reorders entries that are written meanwhile. It ends the watch when nobody has listened for 5 s.
    func watch(named name: String, deliveringTo subject: String, heartbeat: Duration) -> Request {
      let settings = """
        {"stream_name":"\(stream)","config":{"name":"\(name)","deliver_subject":"\(subject)",\
        "deliver_policy":"all","ack_policy":"none",\
        "flow_control":true,"idle_heartbeat":\(heartbeat.milliseconds)000000,"mem_storage":true,"num_replicas":1}}
        """
      return Request(subject: "$JS.API.CONSUMER.CREATE.\(stream)", payload: Data(settings.utf8))
    }

    /// The subject that deletes a watch, if that is not too long.
    func deletion(ofWatch name: String) -> String? {
      let subject = "\(Request.watchDeletion)\(stream).\(name)"
      return subject.utf8.count <= limit ? subject : nil
    }

    /// Without a payload, it removes the key.
    func write(_ payload: Data?, key: String) throws(NATSError) -> Request {
      Request(
        subject: try Escaping.bucketKey.subject(prefix, key: key, limit: limit), payload: payload ?? Data(),
        header: payload == nil ? (Reply.Header.operation.rawValue, "DEL") : nil)
    }

    // MARK: Answers

    /// For an inquiry, and `nil` if there is no such bucket.
    func status(in reply: Reply) throws(NATSError) -> Status? {
      let answer = try read(reply, allowing: Self.notFound)
      if answer.error != nil { return nil }
      // Without a leader any server answers, from a copy that may be behind.
      guard let created = answer.created, let state = answer.state, answer.cluster?.hasLeader ?? true else {
        throw .noLeader
      }
      let (config, lifetime) = (answer.config, Duration.nanoseconds(answer.config?.age ?? 0))
      if let most = self.lifetime, !(Duration.seconds(1)...most).contains(lifetime) {
        let age = lifetime == .zero ? "no maximum age" : "a maximum age of \(lifetime.milliseconds) ms"
        throw NATSError(.invalidArgument, "It has \(age), and presence needs one from 1000 to \(most.milliseconds) ms")
      }
      let oldest = lifetime > .zero && state.messages > 0 ? Self.date(state.firstTime) : nil
      return Status(
        created: created, lifetime: lifetime, nextExpiry: oldest.map { $0 + lifetime / .seconds(1) },
        firstRevision: state.first, lastRevision: state.last, entryCount: state.messages, keyCount: state.keys ?? 0,
        size: state.bytes ?? 0, isReplicated: config?.replicas ?? 1 > 1, isMirror: config?.mirror != nil,
        allowsDeletion: config?.deniesDeletion != true)
    }

    /// For a creation or a watch, and returns its time by the server's clock. Someone else may just have made the bucket.
    @discardableResult
    func confirm(_ reply: Reply) throws(NATSError) -> Date? {
      Self.date(try read(reply, allowing: Self.nameInUse).created)
    }

    /// For a write.
    func revision(in reply: Reply) throws(NATSError) -> UInt64 {
      if reply.headers[.status] == "503" {
        throw NATSError(.unreachable, "No server has the bucket now", detail: .noLeader)
      }
      let receipt = try Self.decode(Receipt.self, from: reply)
      if let error = receipt.error { throw Self.cause(of: error) }
      guard let revision = receipt.seq else { throw .strangeAnswer }
      return revision
    }

    static func news(in reply: Reply) -> News? {
      // $JS.ACK, perhaps a domain and an account, the stream, the watch, a count, the revision, the delivery and more.
      let words = reply.replyTo?.utf8.split(separator: UInt8(ascii: ".")) ?? []
      let at = words.count > 9 ? 7 : 5
      if words.count >= 9, let revision = UInt64(Substring(words[at])), let delivery = UInt64(Substring(words[at + 1]))
      {
        let isRemoval = ["DEL", "PURGE"].contains(reply.headers[.operation]) || reply.headers[.markerReason] != nil
        return .entry(
          subject: reply.message.subject, payload: isRemoval ? nil : reply.message.payload, revision: revision,
          delivery: delivery, rollup: reply.headers[.rollup].flatMap(Rollup.init))
      }
      if let revision = reply.headers[.lastRevision].flatMap({ UInt64($0) }),
        let delivery = reply.headers[.lastDelivery].flatMap({ UInt64($0) })
      {
        return .heartbeat(revision: revision, delivery: delivery, answer: reply.headers[.stalled])
      }
      return reply.replyTo.map { .flowControl(answer: $0) }
    }

    private static func date(_ text: String?) -> Date? {
      text.flatMap { try? Date.ISO8601FormatStyle(includingFractionalSeconds: $0.contains(".")).parse($0) }
    }

    private func read(_ reply: Reply, allowing allowed: Int) throws(NATSError) -> Answer {
      if reply.headers[.status] == "503" { throw .noJetStream }
      let answer = try Self.decode(Answer.self, from: reply)
      if let error = answer.error, error.code != allowed { throw Self.cause(of: error) }
      return answer
    }

    private static func decode<Body: Decodable>(_ type: Body.Type, from reply: Reply) throws(NATSError) -> Body {
      do { return try decoder.decode(type, from: reply.message.payload) } catch { throw .strangeAnswer }
    }

    private static func cause(of error: Answer.Failure) -> NATSError {
      if notEnabled.contains(error.code ?? 0) { return .noJetStream }
      if error.status == 503, error.code ?? unavailable == unavailable, !error.description.contains("maximum") {
        return .noLeader
      }
      return NATSError(error.code == tooLarge ? .tooLarge : .other, "JetStream says \(error.description.quoted)")
    }
  }

  extension NATSError {
    fileprivate static let noLeader: NATSError = NATSError(
      .unreachable, "Its servers have no leader", detail: .noLeader)
    fileprivate static let strangeAnswer: NATSError = NATSError(.undecodable, "The answer is not JetStream's")
    fileprivate static let noJetStream: NATSError = NATSError(
      .other, "JetStream is off. Start nats-server with -js, and give the account `jetstream: enabled` if it has one")
  }
#endif
