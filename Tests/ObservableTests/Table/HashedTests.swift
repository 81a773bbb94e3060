import Testing

@testable import Observable

struct HashedTests {
  /// Unlike SipHash, `Hashed` sends values that differ only in their top byte to one slot. A set puts each in the next
  /// free one, and so keeps their order, but for where it wraps around.
  @Test func aKeysHashIsNotHashedAgain() throws {
    let keys = (0..<64).map { Hashed(UInt64($0) << 56) }
    let stored = Array(Set(keys))
    let start = try #require(stored.firstIndex(of: keys[0]))
    #expect(Array(stored[start...] + stored[..<start]) == keys)
  }
}
