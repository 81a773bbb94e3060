#if NATS
  import CNATS
  import Foundation

  extension Client {
    /// Messages on their way to or from the C client, laid end to end. If each had memory of its own, freeing that on
    /// another thread would cost more than sending it.
    struct Batch: Sendable {
      /// Where one message lies in the bytes. A zero follows its subject.
      struct Place: Sendable {
        let subject: Range<Int>
        let payload: Range<Int>
        let isForEveryKey: Bool

        /// What it counts for in a buffer.
        var size: Int { subject.count + payload.count + Message.overhead }
      }

      private var bytes: [UInt8] = []
      private(set) var places: [Place] = []

      subscript(place: Place) -> Message {
        bytes.withUnsafeBufferPointer {
          Message(
            subject: String(decoding: UnsafeBufferPointer(rebasing: $0[place.subject]), as: UTF8.self),
            payload: Data(bytes: $0.baseAddress! + place.payload.lowerBound, count: place.payload.count))
        }
      }

      /// Makes `message` the one at that place. A run of messages often has one subject and one size, and then this
      /// allocates nothing.
      func copy(_ place: Place, to message: inout Message) {
        bytes.withUnsafeBytes { bytes in
          let (subject, payload) = (bytes[place.subject], UnsafeRawBufferPointer(rebasing: bytes[place.payload]))
          let isSame = message.subject.withUTF8 {
            $0.count == subject.count && memcmp($0.baseAddress!, bytes.baseAddress! + subject.startIndex, $0.count) == 0
          }
          guard isSame, message.payload.count == payload.count else {
            message = self[place]
            return
          }
          message.payload.withUnsafeMutableBytes { $0.copyMemory(from: payload) }
        }
      }

      mutating func append(_ message: Message) {
        var subject = message.subject
        subject.withUTF8 { subject in
          message.payload.withUnsafeBytes { append(UnsafeRawBufferPointer(subject), $0, isForEveryKey: false) }
        }
      }

      mutating func append(_ arrival: Arrival) {
        let (subject, payload) = (natsMsg_GetSubject(arrival.handle)!, natsMsg_GetData(arrival.handle))
        append(
          UnsafeRawBufferPointer(start: subject, count: strlen(subject)),
          UnsafeRawBufferPointer(start: payload, count: Int(natsMsg_GetDataLength(arrival.handle))),
          isForEveryKey: arrival.isForEveryKey)
      }

      private mutating func append(
        _ subject: UnsafeRawBufferPointer, _ payload: UnsafeRawBufferPointer, isForEveryKey: Bool
      ) {
        let (start, end) = (bytes.count, bytes.count + subject.count)
        bytes.append(contentsOf: subject.assumingMemoryBound(to: UInt8.self))
        bytes.append(0)
        bytes.append(contentsOf: payload.assumingMemoryBound(to: UInt8.self))
        places.append(Place(subject: start..<end, payload: end + 1..<bytes.count, isForEveryKey: isForEveryKey))
      }

      func publish(_ place: Place, on connection: OpaquePointer?) -> natsStatus {
        bytes.withUnsafeBytes {
          let start = $0.baseAddress!.assumingMemoryBound(to: CChar.self)
          return natsConnection_Publish(
            connection, start + place.subject.lowerBound, start + place.payload.lowerBound, Int32(place.payload.count))
        }
      }

      /// Leaves it empty.
      mutating func take() -> Batch {
        defer { self = Batch() }
        return self
      }
    }
  }
#endif
