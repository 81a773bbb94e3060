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
      /// Messages were dropped on this side: the buffer was full, the server was lost while they waited in the C client,
      /// or they were on their way to a member of a group that was cancelled. The description's first figure counts them.
      case slowConsumer
      /// The server does not let this user send or subscribe to a subject.
      case notPermitted
      /// Anything else that the server or the C client reports.
      case other
    }

    /// What the bridge needs to know beside the kind.
    enum Detail {
      /// It says only that the connection has no server.
      case outage
      /// A bucket's servers have no leader. The request was not carried out.
      case noLeader
      /// The write that has failed may yet be stored.
      case unsure
    }

    /// What went wrong.
    public let kind: Kind
    /// The cause, in a sentence.
    public let description: String
    /// The decoder's own error, which may quote the payload.
    public let underlyingError: (any Error)?
    let detail: Detail?

    /// The same as ``description``.
    public var errorDescription: String? { description }

    init(_ kind: Kind, _ description: String, underlyingError: (any Error)? = nil, detail: Detail? = nil) {
      (self.kind, self.description, self.underlyingError, self.detail) = (kind, description, underlyingError, detail)
    }

    static let closed: NATSError = NATSError(.closed, "The connection is closed", detail: .outage)
    static let lost: NATSError = NATSError(.unreachable, "The server was lost", detail: .outage)
    static let offline: NATSError = NATSError(.unreachable, "There is no server, so nothing was sent", detail: .outage)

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

    func prefixed(_ context: String) -> NATSError { NATSError(kind, "\(context): \(description)", detail: detail) }
  }

  extension String {
    /// For a message: in quotes, on one line, and short.
    var quoted: String {
      String(unicodeScalars.prefix(80)).debugDescription + (unicodeScalars.dropFirst(80).isEmpty ? "" : "…")
    }
  }
#endif
