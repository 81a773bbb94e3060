#if CK_BACKEND
  import CObserverCore
  import Foundation

  /// A key as the C core compares it: two words.
  ///
  /// An integer, or a string of up to 15 ASCII characters, is wholly in the words, which spares it `AnyHashable`,
  /// SipHash and a box. Any other key is "boxed": the words hold a hash, and Swift compares the rest. Longer ASCII
  /// strings, UUIDs and notification names have a cheaper hash than their own.
  /// Keys that are equal as `AnyHashable` always get the same words.
  @usableFromInline
  struct KeyWords: Equatable {
    @usableFromInline
    let low: UInt64
    @usableFromInline
    let high: UInt64

    @inlinable @inline(__always)
    init(low: UInt64, high: UInt64) {
      self.low = low
      self.high = high
    }

    @inlinable @inline(__always)
    init(integer: Int) { self.init(low: UInt64(truncatingIfNeeded: integer), high: UInt64(OC_KEY_INTEGER)) }

    @inlinable @inline(__always)
    init(hash: UInt64) { self.init(low: hash, high: UInt64(OC_KEY_BOXED)) }

    /// Equal keys leave a hasher in the same state: some bytes that wait, and SipHash's four words. Folding those spares
    /// `finalize()`, which is most of the work for a small key.
    @inlinable @inline(__always)
    init(hashing key: some Hashable) {
      var hasher = Self.newHasher
      key.hash(into: &hasher)
      let state = withUnsafeBytes(of: &hasher) { $0.load(as: (UInt64, UInt64, UInt64, UInt64, UInt64).self) }
      self.init(hash: oc_fold(state.0 ^ state.1, state.2) ^ oc_fold(state.3, state.4))
    }

    /// Copying one is quicker than making one.
    @usableFromInline
    static let newHasher: Hasher = Hasher()

    @inlinable @inline(__always)
    var isBoxed: Bool { high == UInt64(OC_KEY_BOXED) }

    /// For a key that meets only keys of its own type, or whose type does not need erasing.
    @inlinable @inline(__always)
    init<Key: Hashable>(exact key: Key) {
      if Key.self == Int.self {
        self.init(integer: unsafeBitCast(key, to: Int.self))
      } else if Key.self == String.self {
        self.init(string: unsafeBitCast(key, to: String.self))
      } else if let integer = Self.integer(key) {
        self.init(integer: integer)
      } else if Key.self == UUID.self {
        let (low, high) = unsafeBitCast(key, to: (UInt64, UInt64).self)
        self.init(hash: oc_hash(low, high))
      } else if Key.self == Notification.Name.self {
        let words = KeyWords(string: unsafeBitCast(key, to: Notification.Name.self).rawValue)
        self.init(hash: oc_hash(words.low, words.high))
      } else {
        self.init(hashing: key)
      }
    }

    /// Whether two keys are certainly equal, by their bits. It spares `==` on two copies of one string their retains.
    @inlinable @inline(__always)
    static func areIdentical<Key>(_ first: Key, _ second: Key) -> Bool {
      guard Key.self == String.self || Key.self == Notification.Name.self, MemoryLayout<Key>.size == 16 else {
        return false
      }
      return unsafeBitCast(first, to: (UInt64, UInt64).self) == unsafeBitCast(second, to: (UInt64, UInt64).self)
    }

    /// The key's value, if it is of a standard integer type and fits.
    @inlinable @inline(__always)
    static func integer<Key>(_ key: Key) -> Int? {
      if Key.self == UInt.self { return Int(exactly: unsafeBitCast(key, to: UInt.self)) }
      if Key.self == Int64.self { return Int(exactly: unsafeBitCast(key, to: Int64.self)) }
      if Key.self == UInt64.self { return Int(exactly: unsafeBitCast(key, to: UInt64.self)) }
      if Key.self == Int32.self { return Int(exactly: unsafeBitCast(key, to: Int32.self)) }
      if Key.self == UInt32.self { return Int(exactly: unsafeBitCast(key, to: UInt32.self)) }
      if Key.self == Int16.self { return Int(exactly: unsafeBitCast(key, to: Int16.self)) }
      if Key.self == UInt16.self { return Int(exactly: unsafeBitCast(key, to: UInt16.self)) }
      if Key.self == Int8.self { return Int(exactly: unsafeBitCast(key, to: Int8.self)) }
      if Key.self == UInt8.self { return Int(exactly: unsafeBitCast(key, to: UInt8.self)) }
      return nil
    }

    /// The key of these words, with a box for the table to keep if it needs one.
    @inlinable @inline(__always)
    func untyped(_ key: some Hashable, isKept: Bool = false) -> UntypedKey {
      UntypedKey(low: low, high: high, box: isBoxed || isKept ? KeyBox(key) : nil)
    }
  }
#endif
