#if NATS
  import CNATS
  import Foundation

  /// Messages on their way to or from the C client, laid end to end. If each had memory of its own, freeing that on
  /// another thread would cost more than sending it.
  struct MessageBatch: Sendable {
    /// Where one message lies in the bytes. A zero follows its subject.
    struct Span: Sendable {
      let subject: Range<Int>
      let payload: Range<Int>
      /// Empty unless it has come for a member of a group.
      let member: Range<Int>
      let isForEveryKey: Bool

      /// What it counts for in a buffer.
      var size: Int { subject.count + payload.count + Message.overhead }
    }

    private var bytes: [UInt8] = []
    private(set) var spans: [Span] = []

    subscript(span: Span) -> Message {
      bytes.withUnsafeBufferPointer {
        Message(
          subject: String(decoding: UnsafeBufferPointer(rebasing: $0[span.subject]), as: UTF8.self),
          payload: Data(bytes: $0.baseAddress! + span.payload.lowerBound, count: span.payload.count))
      }
    }

    func member(of span: Span) -> String? {
      span.member.isEmpty ? nil : String(decoding: bytes[span.member], as: UTF8.self)
    }

    /// Makes `message` the one in that span. A run of messages often has one subject and one size, and then this
    /// allocates nothing.
    func copy(_ span: Span, to message: inout Message) {
      bytes.withUnsafeBytes { bytes in
        let (subject, payload) = (bytes[span.subject], UnsafeRawBufferPointer(rebasing: bytes[span.payload]))
        let isSame = message.subject.withUTF8 {
          $0.count == subject.count && memcmp($0.baseAddress!, bytes.baseAddress! + subject.startIndex, $0.count) == 0
        }
        guard isSame, message.payload.count == payload.count else {
          message = self[span]
          return
        }
        message.payload.withUnsafeMutableBytes { $0.copyMemory(from: payload) }
      }
    }

    mutating func append(_ message: Message) {
      var subject = message.subject
      subject.withUTF8 { subject in
        message.payload.withUnsafeBytes {
          append(UnsafeRawBufferPointer(subject), $0, member: nil, isForEveryKey: false)
        }
      }
    }

    mutating func append(_ arrival: Client.Arrival) {
      let (subject, payload) = (natsMsg_GetSubject(arrival.handle)!, natsMsg_GetData(arrival.handle))
      append(
        UnsafeRawBufferPointer(start: subject, count: strlen(subject)),
        UnsafeRawBufferPointer(start: payload, count: Int(natsMsg_GetDataLength(arrival.handle))),
        member: arrival.member, isForEveryKey: arrival.isForEveryKey)
    }

    private mutating func append(
      _ subject: UnsafeRawBufferPointer, _ payload: UnsafeRawBufferPointer, member: String?, isForEveryKey: Bool
    ) {
      let (start, end) = (bytes.count, bytes.count + subject.count)
      bytes.append(contentsOf: subject.assumingMemoryBound(to: UInt8.self))
      bytes.append(0)
      bytes.append(contentsOf: payload.assumingMemoryBound(to: UInt8.self))
      let last = bytes.count
      if let member { bytes.append(contentsOf: member.utf8) }
      spans.append(
        Span(subject: start..<end, payload: end + 1..<last, member: last..<bytes.count, isForEveryKey: isForEveryKey))
    }

    func publish(_ span: Span, on connection: OpaquePointer?) -> natsStatus {
      bytes.withUnsafeBytes {
        let start = $0.baseAddress!.assumingMemoryBound(to: CChar.self)
        return natsConnection_Publish(
          connection, start + span.subject.lowerBound, start + span.payload.lowerBound, Int32(span.payload.count))
      }
    }

    /// Leaves it empty.
    mutating func take() -> MessageBatch {
      defer { self = MessageBatch() }
      return self
    }
  }
#endif
