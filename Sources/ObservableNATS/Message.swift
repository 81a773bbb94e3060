#if NATS
  import Foundation
  import Observable

  /// All the subscribers of one connection, keyed by the NATS subject that they need. So emitters of one subject share
  /// them, and its `demand` is what to ask the server for.
  typealias Router = KeyedEmitter<String, Parcel>

  /// What crosses the wire.
  struct Message: Sendable {
    /// What its bookkeeping counts for.
    static var overhead: Int { 128 }

    let subject: String
    let payload: Data

    /// What it counts for in a buffer.
    var size: Int { subject.utf8.count + payload.count + Self.overhead }
  }

  /// A message on its way through the router. Only the thread that delivers it touches it, in the subscribers' operators.
  final class Parcel: @unchecked Sendable {
    let message: Message
    /// Set for the subscribers of every key.
    @exclusivity(unchecked) var key: String = ""
    /// The last codec, and the value that it made of it, if any. So a run of subscribers with one codec decodes it once.
    @exclusivity(unchecked) var reader: Int = 0
    @exclusivity(unchecked) var reading: Any?

    init(_ message: Message) { self.message = message }
  }
#endif
