#if NATS
  import Foundation
  import Synchronization

  /// Turns values into payloads and back.
  @usableFromInline
  final class Codec<Value: Sendable>: Sendable {
    @usableFromInline
    let encode: @Sendable (Value) throws -> Data
    @usableFromInline
    let decoder: @Sendable (Data) throws -> Value
    /// Codecs with one identity read alike.
    @usableFromInline
    let identity: Int

    init(encode: @escaping @Sendable (Value) throws -> Data, decode: @escaping @Sendable (Data) throws -> Value) {
      (self.encode, decoder, identity) = (encode, decode, -codecCount.add(1, ordering: .relaxed).newValue)
    }

    /// JSON.
    init() where Value: Codable {
      let (writer, reader) = (JSONEncoder(), JSONDecoder())
      (encode, decoder) = ({ try writer.encode($0) }, { try reader.decode(Value.self, from: $0) })
      identity = Int(bitPattern: ObjectIdentifier(Value.self))
    }

    @inlinable
    func decode(_ message: Message, reporter: Reporter) -> Value? {
      do {
        return try decoder(message.payload)
      } catch {
        reporter.send(undecodable(message, error))
        return nil
      }
    }

    @inlinable
    func unpack(_ parcel: Parcel, reporter: Reporter) -> Value? {
      if parcel.reader == identity { return parcel.reading.map { $0 as! Value } }
      parcel.reader = identity
      guard let value = decode(parcel.message, reporter: reporter) else {
        parcel.reading = nil
        return nil
      }
      parcel.reading = .some(value)
      return value
    }

    @inlinable
    func pack(_ value: Value, subject: String) throws -> Parcel {
      let parcel = Parcel(Message(subject: subject, payload: try encode(value)))
      (parcel.reader, parcel.reading) = (identity, .some(value))
      return parcel
    }

    @usableFromInline
    func undecodable(_ message: Message, _ cause: any Error) -> NATSError {
      let text = "A message on \(message.subject.quoted) cannot be decoded as \(Value.self)"
      return NATSError(.undecodable, text, underlyingError: cause)
    }
  }

  private let codecCount: Atomic<Int> = Atomic(0)
#endif
