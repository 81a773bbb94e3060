/// Where in a table a registration lives.
@usableFromInline
enum TableKey<Key: Hashable> {
  case unkeyed
  /// Matches with `==`. All keys of the table are then of this one type.
  case exact(Key)
  /// Matches keys of any type, as `AnyHashable` does.
  case erased(Key)
}

/// A key without its type, as one backend's writers want it. `nil` stands for unkeyed.
@usableFromInline
struct UntypedKey {
  let low: UInt64
  let high: UInt64
  /// May be absent if the two words are the whole key.
  let box: AnyKeyBox?

  @usableFromInline
  init(low: UInt64, high: UInt64, box: AnyKeyBox?) { (self.low, self.high, self.box) = (low, high, box) }
}
