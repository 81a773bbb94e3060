import Foundation

/// A pattern for keys that are made of words with dots between them, such as `orders.eu.paid`.
///
/// ```swift
/// let paid: TopicPattern = "orders.*.paid"
/// print(paid.matches("orders.eu.paid"), paid.matches("orders.paid"))
/// // Prints "true false"
/// ```
///
/// The word `*` stands for any one word, and a last `>` for one or more. Inside a word, both are plain characters. A key with
/// an empty word matches no pattern. These are the rules of NATS, and words are equal when they are equal as strings.
public struct TopicPattern: Hashable, Sendable, ExpressibleByStringLiteral, CustomStringConvertible {
  typealias Bytes = UnsafeBufferPointer<UInt8>

  enum Word {
    case plain(Bytes)
    case any
    case rest

    @inline(__always)
    init(_ word: Bytes) {
      let only = word.count == 1 ? word[0] : 0
      self = only == UInt8(ascii: "*") ? .any : only == UInt8(ascii: ">") ? .rest : .plain(word)
    }
  }

  /// The pattern as it was written.
  public let description: String
  private let bytes: [UInt8]

  /// Returns `nil` if the text has an empty word, or a `>` before its last.
  public init?(validating text: String) {
    (description, bytes) = (text, Self.withBytes(of: text) { Array($0) })
    let words = bytes.split(separator: UInt8(ascii: "."), omittingEmptySubsequences: false)
    if words.contains(where: \.isEmpty) || words.dropLast().contains([UInt8(ascii: ">")]) { return nil }
  }

  /// An invalid literal stops the program with a message.
  public init(stringLiteral text: String) {
    guard let pattern = TopicPattern(validating: text) else {
      fatalError("Observable: '\(text)' is no topic pattern: it has an empty word, or a '>' before its last")
    }
    self = pattern
  }

  /// Whether a value that is sent with this key reaches a subscriber of the pattern.
  public func matches(_ key: String) -> Bool { Self.withBytes(of: key, matches) }

  /// Whether both are equal as strings.
  public static func == (left: TopicPattern, right: TopicPattern) -> Bool { left.bytes == right.bytes }

  /// Hashes the text.
  public func hash(into hasher: inout Hasher) { bytes.withUnsafeBytes { hasher.combine(bytes: $0) } }

  func matches(_ key: Bytes) -> Bool {
    bytes.withUnsafeBufferPointer { bytes in
      var (pattern, words) = (Words(bytes), Words(key))
      while let wanted = pattern.next() {
        guard let word = words.next(), !word.isEmpty else { return false }
        switch Word(wanted) {
        case .plain:
          if word.count != wanted.count || memcmp(word.baseAddress!, wanted.baseAddress!, word.count) != 0 {
            return false
          }
        case .any: break
        case .rest: return IteratorSequence(words).allSatisfy { !$0.isEmpty }
        }
      }
      return words.next() == nil
    }
  }

  @inline(__always)
  func forEachWord(_ body: (Word) -> Void) {
    bytes.withUnsafeBufferPointer { bytes in
      var words = Words(bytes)
      while let word = words.next() { body(Word(word)) }
    }
  }

  /// Equal strings give equal bytes.
  @inline(__always)
  static func withBytes<Result>(of text: String, _ body: (Bytes) -> Result) -> Result {
    var text = text
    if text.withUTF8({ $0.reduce(0, |) >= 0x80 }) { text = text.decomposedStringWithCanonicalMapping }
    return text.withUTF8(body)
  }

  /// What lies between the dots, empty words too.
  struct Words: IteratorProtocol {
    private let bytes: Bytes
    private var start: Int = 0

    init(_ bytes: Bytes) { self.bytes = bytes }

    @inline(__always)
    mutating func next() -> Bytes? {
      guard start <= bytes.count else { return nil }
      var end = start
      while end < bytes.count, bytes[end] != UInt8(ascii: ".") { end &+= 1 }
      defer { start = end &+ 1 }
      return Bytes(rebasing: bytes[start..<end])
    }
  }
}
