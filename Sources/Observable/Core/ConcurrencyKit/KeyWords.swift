#if CK_BACKEND
  import CObserverCore

  /// A key as the C core compares it: two words.
  ///
  /// An integer, or a string of up to 15 ASCII characters, is wholly in the words, which spares it `AnyHashable`,
  /// SipHash and a box. Any other key is "boxed": the words hold its hash value, and Swift compares the rest.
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
    init(hashValue: Int) { self.init(low: UInt64(truncatingIfNeeded: hashValue), high: UInt64(OC_KEY_BOXED)) }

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
      } else {
        self.init(hashValue: key.hashValue)
      }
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
  }

  extension TableKey {
    /// Lends the key to a writer, with a box for the table to keep if it needs one.
    func withRawKey<Result>(_ body: (oc_key) -> Result) -> Result {
      switch self {
      case .unkeyed:
        return body(oc_key(low: 0, high: UInt64(OC_KEY_NONE), box: nil))
      case .erased(let key) where KeyWords.needsErasing(Key.self):
        let erased = AnyHashable(erasing: key)
        return KeyWords(erased: erased).withRawKey(for: erased, body)
      case .exact(let key), .erased(let key):
        return KeyWords(exact: key).withRawKey(for: key, body)
      }
    }
  }

  extension KeyWords {
    fileprivate func withRawKey<Result>(for key: some Hashable, _ body: (oc_key) -> Result) -> Result {
      let box: AnyKeyBox? = isBoxed ? KeyBox(key) : nil
      defer { extendLifetime(box) }
      return body(oc_key(low: low, high: high, box: box.map { Unmanaged.passUnretained($0).toOpaque() }))
    }
  }
#endif
