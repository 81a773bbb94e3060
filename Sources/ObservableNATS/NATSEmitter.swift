#if NATS
  import Observable
  import Synchronization

  /// A keyed emitter whose subscribers may be in any process that uses the same servers and subject.
  ///
  /// Any thread may call any member, from a handler too. An immediate handler runs on the sender's thread for a value
  /// from this connection, and on the connection's serial queue for one from elsewhere.
  ///
  /// The emitter and its `Events` keep the connection open. A subscription does not, and needs only the connection: the
  /// emitter may be released.
  public final class NATSEmitter<Value: Sendable>: Sendable {
    private let router: Router
    private let session: Session
    private let namespace: Namespace
    @usableFromInline
    let codec: Codec<Value>

    @usableFromInline
    var reporter: Reporter { session.reporter }

    init(router: Router, session: Session, subject: String, codec: Codec<Value>) throws {
      namespace = try Namespace(subject, limit: session.options.maximumSubjectLength)
      (self.router, self.session, self.codec) = (router, session, codec)
    }

    /// Gives the value to this connection's subscribers at once, and to everyone else's through the server.
    ///
    /// It does not wait for the network. If the send buffer is full while connected, it waits up to 250 ms for room.
    ///
    /// - Throws: The encoder's error, or a ``NATSError`` of the kind `tooLarge`, `bufferFull` or `closed`. The value has
    ///   then reached nobody.
    @inlinable
    public func send(_ value: Value, key: String) throws {
      try send(parcel: codec.pack(value, subject: subject(for: key)), key: key)
    }

    /// One key's values. A key that is too long goes to the connection's `problems`, and its subscriptions end at once.
    @inlinable
    public func events(key: String) -> Events<Value> {
      parcels(key: key).compactMap { [codec, reporter] in codec.unpack($0, reporter: reporter) }
    }

    /// The values of several keys. A key that is named twice counts once, and one that is too long is reported and left out.
    public func events(keys: some Sequence<String>) -> Events<(key: String, value: Value)> {
      let pairs = keys.compactMap { key in reporting { try subject(for: key) }.map { ($0, key) } }
      let keys = Dictionary(pairs) { first, _ in first }
      return asking(for: { Array(keys.keys) }, router.events(keys: keys.keys)).compactMap { [codec, reporter] in
        guard let key = keys[$0.key] else { return nil }
        return codec.unpack($0.value, reporter: reporter).map { (key, $0) }
      }
    }

    /// The values of a set of keys that changes, in one subscription and so in one order. A key that stays in the set misses
    /// nothing. The server hears of a new one soon after; `flush()` waits for that.
    public func events(keys: ReadOnlyValue<Set<String>>) -> Events<(key: String, value: Value)> {
      let subjects = keys.map { [namespace, reporter] keys in
        Set(keys.compactMap { key in Self.reporting(to: reporter.report) { try namespace.subject(for: key) } })
      }
      return asking(for: { Array(withoutTracking { subjects.value }) }, router.events(keys: subjects)).compactMap {
        [codec, reporter] in
        guard let key = Namespace.parse($0.key)?.key else { return nil }
        return codec.unpack($0.value, reporter: reporter).map { (key, $0) }
      }
    }

    /// The values of every key, present and future. While it has a subscriber, the server sends all of them here.
    public var events: Events<(key: String, value: Value)> { decoding(everyParcel) }

    /// The values of the keys that match the pattern. The server sends every key here, but only these are decoded.
    public func events(matching pattern: TopicPattern) -> Events<(key: String, value: Value)> {
      events(matching: CollectionOfOne(pattern))
    }

    /// The values of the keys that match any of the patterns, each value once.
    public func events(matching patterns: some Sequence<TopicPattern>) -> Events<(key: String, value: Value)> {
      matching(router.events(matching: patterns.map(namespace.topicPattern)))
    }

    /// The same, for a set of patterns that changes. One that stays in the set misses nothing.
    public func events(matching patterns: ReadOnlyValue<Set<TopicPattern>>) -> Events<(key: String, value: Value)> {
      matching(router.events(matching: patterns.map { [namespace] in Set($0.map(namespace.topicPattern)) }))
    }

    /// One key's values, shared among the members of a NATS queue group. Each subscription is a member, and each value goes to
    /// one member, in any process. Values from this connection come through the server too.
    ///
    /// After its token's `finish()` or the connection's `close()`, a member still gets the values that are on their way to it,
    /// and its share of what this connection has sent. A cancel drops them.
    ///
    /// - Parameters:
    ///   - key: The key.
    ///   - group: Words of visible ASCII between dots, with no `*` or `>`. Any other name goes to the connection's
    ///     `problems`, and its subscriptions end at once.
    public func events(key: String, group: String) -> Events<Value> {
      decoding(parcels(for: reporting { try namespace.member(of: group, subject: subject(for: key)) })).map(\.value)
    }

    /// As ``events(key:group:)``, for every key.
    public func events(group: String) -> Events<(key: String, value: Value)> {
      decoding(parcels(for: reporting { try namespace.member(of: group, subject: namespace.wildcard) }))
    }

    @usableFromInline
    func send(parcel: Parcel, key: String) throws {
      try session.thread.sendBuffer.add(parcel.message)
      parcel.key = key
      router.send(parcel, key: parcel.message.subject)
      guard session.mayObserveEveryKey.load(ordering: .relaxed) else { return }
      if session.receiveBuffer.mayObservePatterns.load(ordering: .relaxed) {
        router.send(parcel, key: Namespace.topic(key, wildcard: namespace.wildcard))
      }
      router.send(parcel, key: namespace.wildcard)
    }

    @usableFromInline
    func subject(for key: String) throws(NATSError) -> String { try namespace.subject(for: key) }

    @usableFromInline
    func parcels(key: String) -> Events<Parcel> {
      guard let subject = reporting({ try subject(for: key) }) else { return noParcels }
      return asking(for: { [subject] }, router.events(key: subject))
    }

    private func parcels(for member: GroupMember?) -> Events<Parcel> {
      guard let member else { return noParcels }
      return .deferred { [router, thread = session.thread] in
        let route = member.route(number: Client.nextNumber())
        return router.events(key: route).finishing { thread.finish(route, holding: $0) }
      }
    }

    /// A subscription to it ends at once.
    private var noParcels: Events<Parcel> { router.events(keys: []).map(\.value) }

    private var everyParcel: Events<Parcel> {
      session.mayObserveEveryKey.store(true, ordering: .relaxed)
      return asking(for: { [namespace] in [namespace.wildcard] }, router.events(key: namespace.wildcard))
    }

    /// Patterns create no demand, so a silent subscriber of every key goes with them.
    private func matching(_ matches: Events<(key: String, value: Parcel)>) -> Events<(key: String, value: Value)> {
      session.receiveBuffer.mayObservePatterns.store(true, ordering: .relaxed)
      return decoding(matches.map(\.value).merged(with: everyParcel.filter { _ in false }))
    }

    private func decoding(_ parcels: Events<Parcel>) -> Events<(key: String, value: Value)> {
      parcels.compactMap { [codec, reporter] parcel in codec.unpack(parcel, reporter: reporter).map { (parcel.key, $0) }
      }
    }

    /// Each subscription to the result asks again for those of the subjects that the server has refused.
    private func asking<Event>(for subjects: @escaping @Sendable () -> [String], _ events: Events<Event>) -> Events<
      Event
    > {
      .deferred { [thread = session.thread] in
        thread.noteNewSubscriber(to: subjects)
        return events
      }
    }

    private func reporting<Result>(_ body: () throws -> Result) -> Result? { Self.reporting(to: reporter.send, body) }

    private static func reporting<Result>(to report: (NATSError) -> Void, _ body: () throws -> Result) -> Result? {
      do {
        return try body()
      } catch {
        report(error as! NATSError)
        return nil
      }
    }
  }
#endif
