extension ObservableValue: Encodable where Value: Encodable {
  /// Encodes the bare value.
  public func encode(to encoder: any Encoder) throws {
    var container = encoder.singleValueContainer()
    try container.encode(value)
  }
}

extension ObservableValue: Decodable where Value: Decodable {
  /// Makes a box with no subscribers from a bare value.
  public convenience init(from decoder: any Decoder) throws {
    self.init(try decoder.singleValueContainer().decode(Value.self))
  }
}

extension KeyedDecodingContainer {
  /// Lets the key of a boxed optional be missing, as that of a plain optional may be.
  public func decode<Wrapped: Decodable>(_: ObservableValue<Wrapped?>.Type, forKey key: Key) throws
    -> ObservableValue<Wrapped?>
  {
    ObservableValue(try decodeIfPresent(Wrapped.self, forKey: key))
  }
}

extension KeyedEncodingContainer {
  /// Leaves out the key of a boxed `nil`, as for a plain optional.
  public mutating func encode<Wrapped: Encodable>(_ box: ObservableValue<Wrapped?>, forKey key: Key) throws {
    try encodeIfPresent(box.value, forKey: key)
  }
}
