#if NATS
  import Observable

  /// All the subscribers of one connection. Emitters of one subject share them.
  ///
  /// A subscriber's key is its *route*: the NATS subject that it needs, or a ``GroupMember``'s. So the router's `demand` is what
  /// to ask the server for. Subscribers of patterns are reached by a ``Namespace``'s topics.
  typealias Router = KeyedEmitter<String, Parcel>

  /// A message on its way through the router. Only the thread that delivers it touches it, in the subscribers' operators.
  @usableFromInline
  final class Parcel: @unchecked Sendable {
    @usableFromInline @exclusivity(unchecked) var message: Message
    /// Set for the subscribers of every key and of patterns.
    @exclusivity(unchecked) var key: String = ""
    /// The last codec, and the value that it made of it, if any. So a run of subscribers with one codec decodes it once.
    @usableFromInline @exclusivity(unchecked) var reader: Int = 0
    @usableFromInline @exclusivity(unchecked) var reading: Any?

    @usableFromInline
    init(_ message: Message) { self.message = message }
  }
#endif
