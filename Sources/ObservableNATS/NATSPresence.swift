#if NATS
  import Foundation
  import Observable

  /// Who is here now: a shared dictionary whose entries last only while a process holds them.
  ///
  /// Any thread may call any member. It keeps the connection open as a ``NATSDictionary`` does.
  public final class NATSPresence<Value: Sendable>: Sendable {
    /// Lives in a token's handler, and so ends with that.
    private final class Hold: Sendable {
      let lease: Followers.Lease
      let subject: String
      let life: ObjectIdentifier

      init(lease: Followers.Lease, subject: String, life: ObjectIdentifier) {
        (self.lease, self.subject, self.life) = (lease, subject, life)
      }

      deinit {
        lease.follower.shared.queue.async { [follower = lease.follower, subject, life] in
          follower.holds?.release(subject, life: life)
        }
      }
    }

    private let dictionary: NATSDictionary<Value>

    fileprivate init(_ dictionary: NATSDictionary<Value>) { self.dictionary = dictionary }

    /// The entries that are held, by any process. A renewal is no change of them.
    public var contents: ReadOnlyDictionary<String, Value> { dictionary.contents }

    /// As ``NATSDictionary/isCurrent``.
    public var isCurrent: ReadOnlyValue<Bool> { dictionary.isCurrent }

    /// Stores an entry, and returns when ``contents`` shows it.
    ///
    /// The entry is renewed until the token is cancelled or released or the connection closes, and then removed. If the process
    /// dies, it goes within twice the lifetime. After an outage it comes back by itself. Holding the key again replaces its
    /// value, and ends the earlier hold.
    ///
    /// - Throws: As ``NATSDictionary/set(_:key:)`` does. An earlier hold of the key then goes on.
    public func hold(_ value: Value, key: String) async throws -> ObserverToken {
      defer { extendLifetime(self) }
      let (lease, life) = (dictionary.lease, Emitter<Void>())
      let request = try lease.follower.bucket.write(dictionary.codec.encode(value), key: key)
      await withHolds { $0.willWrite(to: request.subject) }
      do {
        try await lease.follower.write(request)
      } catch {
        let mayBeStored = (error as? NATSError).map { $0.detail == .unsure } ?? true
        await withHolds {
          $0.didWrite(request.payload, key: key, to: request.subject, life: nil, mayBeStored: mayBeStored)
        }
        throw error
      }
      let token = life.subscribe {
        [hold = Hold(lease: lease, subject: request.subject, life: ObjectIdentifier(life))] in
        extendLifetime(hold)
      }
      await withHolds { $0.didWrite(request.payload, key: key, to: request.subject, life: life, mayBeStored: true) }
      return token
    }

    private func withHolds(_ body: @escaping @Sendable (Holds) -> Void) async {
      await withCheckedContinuation { [follower = dictionary.lease.follower] continuation in
        follower.shared.queue.async {
          follower.holds.map(body)
          continuation.resume()
        }
      }
    }
  }

  extension NATSConnection {
    /// Opens a bucket of entries that expire, with values in JSON, and returns when the local copy is whole.
    ///
    /// - Parameters:
    ///   - type: The type of the values.
    ///   - bucket: A name of ASCII letters, digits, `-` and `_`. If there is no such bucket, it is made.
    ///   - lifetime: How long an entry lasts without a renewal, from a second to 365 days. It is the maximum age of a new
    ///     bucket. One that exists must have a maximum age, from a second to this.
    /// - Throws: As ``dictionary(_:bucket:)`` does.
    public func presence<Value: Codable & Sendable>(
      _ type: Value.Type, bucket: String, lifetime: Duration = .seconds(15)
    ) async throws -> NATSPresence<Value> {
      NATSPresence(try await NATSDictionary(self, bucket: bucket, lifetime: lifetime, codec: Codec()))
    }
  }
#endif
