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
    var problems: Emitter<NATSError> { session.problems }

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
      parcels(key: key).compactMap { [codec, problems] in codec.unpack($0, problems: problems) }
    }

    /// The values of several keys. A key that is named twice counts once, and one that is too long is reported and left out.
    public func events(keys: some Sequence<String>) -> Events<(key: String, value: Value)> {
      let keys = Dictionary(keys.compactMap { key in subjectOrProblem(for: key).map { ($0, key) } }) { first, _ in first
      }
      return router.events(keys: keys.keys).compactMap { [codec, problems] subject, parcel in
        guard let key = keys[subject] else { return nil }
        return codec.unpack(parcel, problems: problems).map { (key, $0) }
      }
    }

    /// The values of every key, present and future. While it has a subscriber, the server sends all of them here.
    public var events: Events<(key: String, value: Value)> {
      session.mayObserveEveryKey.store(true, ordering: .relaxed)
      return router.events(key: namespace.wildcard).compactMap { [codec, problems] parcel in
        codec.unpack(parcel, problems: problems).map { (parcel.key, $0) }
      }
    }

    @usableFromInline
    func send(parcel: Parcel, key: String) throws {
      try session.outbox.add(parcel.message)
      parcel.key = key
      router.send(parcel, key: parcel.message.subject)
      if session.mayObserveEveryKey.load(ordering: .relaxed) { router.send(parcel, key: namespace.wildcard) }
    }

    @usableFromInline
    func parcels(key: String) -> Events<Parcel> {
      subjectOrProblem(for: key).map(router.events(key:)) ?? router.events(keys: []).map(\.value)
    }

    @usableFromInline
    func subject(for key: String) throws(NATSError) -> String { try namespace.subject(for: key) }

    private func subjectOrProblem(for key: String) -> String? {
      do {
        return try subject(for: key)
      } catch {
        problems.send(error)
        return nil
      }
    }
  }
#endif
