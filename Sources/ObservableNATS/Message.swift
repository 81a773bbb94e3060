#if NATS
  import Foundation
  import Observable

  /// All the subscribers of one connection, keyed by the NATS subject that they need. So emitters of one subject share
  /// them, and its `demand` is what to ask the server for.
  typealias Router = KeyedEmitter<String, Parcel>

  /// What crosses the wire.
  @usableFromInline
  struct Message: Sendable {
    /// What its bookkeeping counts for.
    static var overhead: Int { 128 }

    var subject: String
    @usableFromInline
    var payload: Data

    @usableFromInline
    init(subject: String, payload: Data) { (self.subject, self.payload) = (subject, payload) }

    /// What it counts for in a buffer.
    var size: Int { subject.utf8.count + payload.count + Self.overhead }
  }

  /// A message on its way through the router. Only the thread that delivers it touches it, in the subscribers' operators.
  @usableFromInline
  final class Parcel: @unchecked Sendable {
    @usableFromInline @exclusivity(unchecked) var message: Message
    /// Set for the subscribers of every key.
    @exclusivity(unchecked) var key: String = ""
    /// The last codec, and the value that it made of it, if any. So a run of subscribers with one codec decodes it once.
    @usableFromInline @exclusivity(unchecked) var reader: Int = 0
    @usableFromInline @exclusivity(unchecked) var reading: Any?

    @usableFromInline
    init(_ message: Message) { self.message = message }
  }
#endif
