extension Dictionary {
  /// Gives memory back, in amortised constant time for each removal.
  @inlinable
  mutating func shrinkIfSparse(keeping smallest: Int = 16) {
    if capacity > smallest, count < capacity / 8 { self = Dictionary(lazy.map { ($0, $1) }) { first, _ in first } }
  }
}
