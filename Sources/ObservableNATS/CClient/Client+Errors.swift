#if NATS
  import CNATS
  import Foundation

  extension Client {
    static func check(_ status: natsStatus) throws(NATSError) {
      if status != NATS_OK { throw error(status) }
    }

    /// For a status that this thread has just been given, by a call or in a callback.
    static func error(_ status: natsStatus) -> NATSError {
      var last = NATS_OK
      let detail = nats_GetLastError(&last).map { String(cString: $0) }
      return error(status, detail: last == status ? detail : nil)
    }

    /// For a status that connecting has just given.
    func refusal(_ status: natsStatus) -> NATSError {
      var stack = [CChar](repeating: 0, count: 4096)
      nats_GetLastErrorStack(&stack, stack.count)
      let isAfterHandshake = String(decoding: stack.map(UInt8.init(truncatingIfNeeded:)), as: UTF8.self).contains(
        "_sendConnect")
      // In TLS 1.3 a server judges the client's certificate after the handshake, and the C client loses the verdict.
      if options.requiresTLS, isAfterHandshake, Self.error(status).kind == .unreachable {
        return NATSError(.tls, "The server hung up after the TLS handshake. Does it want another client certificate?")
      }
      return Self.error(status)
    }

    /// Why a connection has closed. Only with the server's own error is the text sure not to be that of an older one.
    static func loss(of connection: OpaquePointer?) -> NATSError {
      var detail: UnsafePointer<CChar>?
      let status = natsConnection_GetLastError(connection, &detail)
      if status == NATS_ERR { return error(status, detail: detail.map { String(cString: $0) }) }
      return status == NATS_STALE_CONNECTION ? NATSError(.unreachable, "The server answered no ping") : .lost
    }

    private static func error(_ status: natsStatus, detail: String?) -> NATSError {
      let kind: NATSError.Kind =
        switch status {
        case NATS_INVALID_ARG: .invalidArgument
        case NATS_NO_SERVER, NATS_IO_ERROR, NATS_SYS_ERROR, NATS_CONNECTION_DISCONNECTED, NATS_STALE_CONNECTION,
          NATS_CONNECTION_CLOSED, NATS_PROTOCOL_ERROR:
          .unreachable
        case NATS_CONNECTION_AUTH_FAILED: .unauthorized
        case NATS_SSL_ERROR, NATS_SECURE_CONNECTION_WANTED, NATS_SECURE_CONNECTION_REQUIRED: .tls
        case NATS_TIMEOUT: .timedOut
        case NATS_MAX_PAYLOAD: .tooLarge
        case NATS_NOT_PERMITTED: .notPermitted
        default: .other
        }
      // A protocol error quotes whatever the peer said, which may be an echo of the credentials.
      guard let detail, !detail.isEmpty, status != NATS_PROTOCOL_ERROR else {
        return NATSError(kind, String(cString: natsStatus_GetText(status)))
      }
      // The C client's own messages start with a place in its source.
      let start = detail.hasPrefix("(") ? detail.range(of: "): ")?.upperBound : nil
      return NATSError(kind, String(detail[(start ?? detail.startIndex)...]))
    }
  }
#endif
