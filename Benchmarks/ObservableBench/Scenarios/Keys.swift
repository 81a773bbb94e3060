import Foundation

protocol Key: Hashable, Sendable {}

extension Int: Key {}
extension String: Key {}
extension UUID: Key {}

/// A scenario's keys, by number. A range of integers takes no memory, and so no room in the caches.
protocol Keys: RandomAccessCollection, Sendable where Index == Int, Element: Key {}

extension Range: Keys where Bound == Int {}
extension Array: Keys where Element: Key {}

/// Makes the keys of each kind.
extension Shape {
  /// It has payloads, so that there can be any number of keys.
  enum Topic: Key {
    case user(Int)
    case room(Int)
  }

  var ints: Range<Int> { 0..<(keys ?? 1) }

  /// Short enough for `String` to store inline.
  var strings: [String] { ints.map { "key-\($0)" } }

  var longStrings: [String] { ints.map { "orders/europe/warehouse\(1_000_000 + $0)" } }

  var uuids: [UUID] { ints.map { _ in UUID() } }

  var topics: [Topic] { ints.map { $0 % 2 == 0 ? .user($0 / 2) : .room($0 / 2) } }
}
