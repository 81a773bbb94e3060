#if NATS
  import Foundation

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

  /// A message that asks for an answer, or that gives one.
  struct Request: Sendable {
    /// A stream's name and a consumer's follow it.
    static let watchDeletion: String = "$JS.API.CONSUMER.DELETE."

    let subject: String
    var payload: Data = Data()
    var header: (name: String, value: String)?
    var replyTo: String?
  }

  /// A message from JetStream.
  struct Reply: Sendable {
    /// The headers that the bridge reads.
    enum Header: String, CaseIterable {
      case status = "Status"
      case operation = "KV-Operation"
      case rollup = "Nats-Rollup"
      case markerReason = "Nats-Marker-Reason"
      case lastDelivery = "Nats-Last-Consumer"
      case lastRevision = "Nats-Last-Stream"
      case stalled = "Nats-Consumer-Stalled"
    }

    let message: Message
    let replyTo: String?
    var headers: [Header: String] = [:]
  }
#endif
