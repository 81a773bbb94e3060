#if NATS
  import Foundation

  /// Something that the bridge could not do. Its description shows no password, token or payload.
  public struct NATSError: LocalizedError, CustomStringConvertible {
    /// What went wrong. A later release may add cases, so a `switch` needs a `default`.
    public enum Kind: Sendable {
      /// A server's address, an option or a subject is not valid.
      case invalidArgument
      /// No server could be reached, or the one in use was lost.
      case unreachable
      /// The server refused the credentials.
      case unauthorized
      /// The server has no TLS, or its certificate is not trusted.
      case tls
      /// The server did not answer within ``NATSOptions/timeout``.
      case timedOut
      /// A key or an encoded value is past the server's limit.
      case tooLarge
      /// ``NATSOptions/sendBufferSize`` is used up.
      case bufferFull
      /// The connection is closed.
      case closed
      /// A message's key or payload could not be read.
      case undecodable
      /// Messages came faster than the handlers took them, and some were dropped: the buffer was full, or the server was
      /// lost while they waited in the C client. The description's first figure counts them.
      case slowConsumer
      /// The server does not let this user send or subscribe to a subject.
      case notPermitted
      /// Anything else that the server or the C client reports.
      case other
    }

    /// What went wrong.
    public let kind: Kind
    /// The cause, in a sentence.
    public let description: String
    /// The decoder's own error, which may quote the payload.
    public let underlyingError: (any Error)?

    /// The same as ``description``.
    public var errorDescription: String? { description }

    init(_ kind: Kind, _ description: String, underlyingError: (any Error)? = nil) {
      (self.kind, self.description, self.underlyingError) = (kind, description, underlyingError)
    }

    static let closed: NATSError = NATSError(.closed, "The connection is closed")
    static let lost: NATSError = NATSError(.unreachable, "The server was lost")
    static let offline: NATSError = NATSError(.unreachable, "There is no server, so nothing was sent")

    static func tooLarge(_ size: Int, limit: Int) -> NATSError {
      NATSError(.tooLarge, "The value takes \(size) bytes, and the server's limit is \(limit)")
    }

    static func misspelt(_ subject: String) -> NATSError {
      NATSError(.undecodable, "The subject \(subject.quoted) does not end in an escaped key")
    }

    static func timedOut(after limit: Duration) -> NATSError {
      NATSError(.timedOut, "No server answered within \(limit.milliseconds) ms")
    }

    /// Whether it stands for no answer, and not for a refusal.
    var isSilence: Bool { kind == .unreachable || kind == .timedOut }

    /// Whether it says only that the connection has no server.
    var isOutage: Bool { kind == .closed || [Self.lost, .offline].contains { $0.description == description } }

    func prefixed(_ context: String) -> NATSError { NATSError(kind, "\(context): \(description)") }
  }

  extension String {
    /// For a message: in quotes, on one line, and short.
    var quoted: String {
      String(unicodeScalars.prefix(80)).debugDescription + (unicodeScalars.dropFirst(80).isEmpty ? "" : "…")
    }
  }
#endif
