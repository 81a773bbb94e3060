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
    var key: String = ""
    /// What the last codec made of it, so that a run of subscribers with one codec decodes it once.
    var reading: AnyObject?

    init(_ message: Message) { self.message = message }
  }
#endif
