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

    static func lastError(of connection: OpaquePointer?) -> NATSError? {
      var detail: UnsafePointer<CChar>?
      let status = natsConnection_GetLastError(connection, &detail)
      return status == NATS_OK ? nil : error(status, detail: detail.map { String(cString: $0) })
    }

    private static func error(_ status: natsStatus, detail: String?) -> NATSError {
      let kind: NATSError.Kind =
        switch status {
        case NATS_INVALID_ARG: .invalidArgument
        case NATS_NO_SERVER, NATS_IO_ERROR, NATS_SYS_ERROR, NATS_CONNECTION_DISCONNECTED, NATS_STALE_CONNECTION:
          .unreachable
        case NATS_CONNECTION_AUTH_FAILED: .unauthorized
        case NATS_SSL_ERROR, NATS_SECURE_CONNECTION_WANTED, NATS_SECURE_CONNECTION_REQUIRED: .tls
        case NATS_TIMEOUT: .timedOut
        case NATS_MAX_PAYLOAD: .tooLarge
        case NATS_INSUFFICIENT_BUFFER: .bufferFull
        case NATS_CONNECTION_CLOSED: .closed
        case NATS_SLOW_CONSUMER: .slowConsumer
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
