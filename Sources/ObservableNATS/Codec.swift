#if NATS
  import Foundation
  import Observable

  /// Turns values into payloads and back.
  final class Codec<Value: Sendable>: Sendable {
    private final class Reading {
      let codec: Codec
      /// Absent if the payload is no such value.
      let value: Value?

      init(_ codec: Codec, _ value: Value?) { (self.codec, self.value) = (codec, value) }
    }

    private let encode: @Sendable (Value) throws -> Data
    private let decode: @Sendable (Data) throws -> Value
    /// All JSON codecs of one type read alike.
    private let isJSON: Bool

    init(
      encode: @escaping @Sendable (Value) throws -> Data, decode: @escaping @Sendable (Data) throws -> Value,
      isJSON: Bool = false
    ) {
      (self.encode, self.decode, self.isJSON) = (encode, decode, isJSON)
    }

    func pack(_ value: Value, subject: String) throws -> Parcel {
      let parcel = Parcel(Message(subject: subject, payload: try encode(value)))
      parcel.reading = Reading(self, value)
      return parcel
    }

    func unpack(_ parcel: Parcel, problems: Emitter<NATSError>) -> Value? {
      if let last = parcel.reading, let reading = last as? Reading,
        reading.codec === self || isJSON && reading.codec.isJSON
      {
        return reading.value
      }
      var value: Value?
      do {
        value = .some(try decode(parcel.message.payload))
      } catch {
        let text = "A message on \(parcel.message.subject.quoted) cannot be decoded as \(Value.self)"
        problems.send(NATSError(.undecodable, text, underlyingError: error))
      }
      parcel.reading = Reading(self, value)
      return value
    }
  }
#endif
