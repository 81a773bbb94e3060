#if NATS
  import CNATS
  import Foundation
  import Observable
  import Synchronization

  extension Client {
    /// Keyed as `events` is, but with a number for each subscription.
    private static let replies: KeyedEmitter<Int, Reply> = KeyedEmitter()

    /// It drops nothing: the listener's own requests and flow control bound what comes. The handler must not block.
    func listen(_ subject: String, _ handler: @escaping @Sendable (Reply) -> Void) throws(NATSError) {
      let number = Self.nextNumber()
      listeners[subject] = Self.replies.subscribe(key: number) { [self] in
        accounted.add(1, ordering: .relaxed)
        handler($0)
      }
      try subscribe(subject, context: UnsafeMutableRawPointer(bitPattern: number), limit: nil) {
        Client.replies.send(Reply(taking: $2), key: Int(bitPattern: $3))
      }
    }

    /// Throws and returns as `publish` does.
    func send(_ request: Request) throws(NATSError) -> NATSError? {
      try keepPace()
      let status = request.payload.withUnsafeBytes { payload in
        let (bytes, count) = (payload.baseAddress?.assumingMemoryBound(to: CChar.self), Int32(clamping: payload.count))
        // Most requests are writes, which this spares a copy.
        if request.header == nil, let replyTo = request.replyTo {
          return natsConnection_PublishRequest(connection, request.subject, replyTo, bytes, count)
        }
        var message: OpaquePointer?
        var status = natsMsg_Create(&message, request.subject, request.replyTo, bytes, count)
        defer { natsMsg_Destroy(message) }
        if status == NATS_OK, let (name, value) = request.header { status = natsMsgHeader_Set(message, name, value) }
        return status == NATS_OK ? natsConnection_PublishMsg(connection, message) : status
      }
      return try didPublish(request.subject.utf8.count + request.payload.count + 64, status)
    }
  }

  extension Reply {
    fileprivate init(taking handle: OpaquePointer?) {
      defer { Client.dispose(of: handle) }
      let payload = natsMsg_GetData(handle).map { Data(bytes: $0, count: Int(natsMsg_GetDataLength(handle))) }
      message = Message(subject: String(cString: natsMsg_GetSubject(handle)), payload: payload ?? Data())
      replyTo = natsMsg_GetReply(handle).map { String(cString: $0) }
      // Only these two may come with a payload.
      for header in message.payload.isEmpty ? Header.allCases : [.operation, .rollup] {
        var value: UnsafePointer<CChar>?
        if natsMsgHeader_Get(handle, header.rawValue, &value) == NATS_OK {
          headers[header] = value.map { String(cString: $0) }
        }
      }
    }
  }
#endif
