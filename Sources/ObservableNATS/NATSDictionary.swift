#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// A dictionary that processes share. Its truth is a JetStream key-value bucket, and each process has a local copy.
  ///
  /// Any thread may call any member. Immediate handlers get changes on a serial queue of the dictionary's own, those of this
  /// process's own writes too.
  ///
  /// It keeps the connection open, and so do ``contents``, ``isCurrent`` and the values and `Events` that are taken from
  /// them. A subscription does not, but it lasts while the connection is open, though nothing else holds the dictionary. When
  /// the connection closes, ``isCurrent`` becomes `false` and the subscriptions end.
  public final class NATSDictionary<Value: Sendable>: Sendable {
    let lease: Followers.Lease
    let codec: Codec<Value>
    private let connection: NATSConnection
    private let local: ObservableDictionary<String, Value>

    private var follower: Follower { lease.follower }

    /// With a lifetime, it is for presence.
    init(_ connection: NATSConnection, bucket name: String, lifetime: Duration? = nil, codec: Codec<Value>) async throws
    {
      let (session, local) = (connection.session, ObservableDictionary<String, Value>())
      let bucket = try Bucket(name, lifetime: lifetime, limit: session.options.maximumSubjectLength)
      let contents = LocalCopy.Contents(
        apply: { [reporter = session.reporter] changes, isShared, isMirror in
          Self.apply(changes, to: local, isShared: isShared, codec, reporter) { bucket.key(of: $0, isMirror: isMirror) }
        }, finish: { local.finish() }, pendingWork: { local.pendingWork })
      (self.connection, self.local, self.codec) = (connection, local, codec)
      lease = connection.followers.add(bucket, contents: contents)
      local.letSubscriptionsKeep(lease)
      follower.copy.isCurrent.letSubscriptionsKeep(lease)
      try await follower.open()
    }

    /// The local copy. Reading it never touches the network, and it stays readable in an outage and after closing.
    public var contents: ReadOnlyDictionary<String, Value> { local.readOnly.keeping(self) }

    /// `false` from when an outage, a purge, a deletion or a handler that is far behind is noticed until the copy has caught
    /// up, and after closing.
    public var isCurrent: ReadOnlyValue<Bool> { follower.copy.isCurrent.readOnly.keeping(self) }

    /// Returns when the value is stored, and ``contents`` shows it or a later write.
    ///
    /// - Throws: Within the timeout, the encoder's error, a ``NATSError`` or `CancellationError`. While offline it throws
    ///   at once, and queues nothing. After a timeout, a cancellation or the loss of the server, the write may yet be stored.
    public func set(_ value: Value, key: String) async throws { try await write(codec.encode(value), key: key) }

    /// Returns when the removal is stored, and ``contents`` shows it or a later write. The key need not be there.
    ///
    /// - Throws: As ``set(_:key:)`` does.
    public func remove(key: String) async throws { try await write(nil, key: key) }

    private func write(_ payload: Data?, key: String) async throws {
      defer { extendLifetime(self) }
      try await follower.write(follower.bucket.write(payload, key: key))
    }

    private static func apply(
      _ changes: [LocalCopy.Change], to local: ObservableDictionary<String, Value>, isShared: Bool,
      _ codec: Codec<Value>, _ reporter: Reporter, key: (String) -> String?
    ) {
      var first: [String: Value] = Dictionary(minimumCapacity: isShared ? 0 : changes.count)
      var edits: [(key: String, value: Value?)] = []
      for (subject, payload) in changes {
        guard let key = key(subject) else {
          if payload != nil { reporter.send(.misspelt(subject)) }
          continue
        }
        var value: Value?
        if let payload { value = codec.decode(Message(subject: subject, payload: payload), reporter: reporter) }
        if isShared { edits.append((key, value)) } else { first[key] = value }
      }
      guard isShared else { return local.preload(first) }
      // A `modify` costs several times as much.
      if edits.count == 1 {
        local[edits[0].key] = edits[0].value
        return
      }
      local.modify { for (key, value) in edits { $0[key] = value } }
    }
  }

  extension NATSConnection {
    /// Opens a key-value bucket whose values are JSON, and returns when the local copy is whole.
    ///
    /// A bucket that exists is used as it is. Otherwise it is made: on one server's disk, with the latest value of each key.
    ///
    /// - Parameters:
    ///   - type: The type of the values.
    ///   - bucket: A name of ASCII letters, digits, `-` and `_`.
    /// - Throws: A ``NATSError`` with the cause, such as a server without JetStream, or `CancellationError`. The timeout
    ///   limits each answer, and not the whole reading. A reading that stalls is given one more ping interval. A
    ///   mirror of another bucket opens, but refuses writes.
    public func dictionary<Value: Codable & Sendable>(_ type: Value.Type, bucket: String) async throws
      -> NATSDictionary<Value>
    {
      try await NATSDictionary(self, bucket: bucket, codec: Codec())
    }

    /// Opens a key-value bucket whose values are in the caller's format. Both closures may run on several threads at once.
    public func dictionary<Value: Sendable>(
      _ type: Value.Type, bucket: String, encode: @escaping @Sendable (Value) throws -> Data,
      decode: @escaping @Sendable (Data) throws -> Value
    ) async throws -> NATSDictionary<Value> {
      try await NATSDictionary(self, bucket: bucket, codec: Codec(encode: encode, decode: decode))
    }
  }
#endif
