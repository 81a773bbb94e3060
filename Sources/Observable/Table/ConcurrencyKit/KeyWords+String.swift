#if CK_BACKEND
  import CObserverCore

  /// The words of a short ASCII string are those in which the standard library stores one inline: its bytes in
  /// order, and then a last byte of 0xE0 plus the count. So most such keys are their words already.
  extension KeyWords {
    @inlinable @inline(__always)
    init(string: String) {
      #if (arch(x86_64) || arch(arm64)) && _endian(little)
        let (low, high) = unsafeBitCast(string, to: (UInt64, UInt64).self)
        if _fastPath(high >> 60 == 0xE) {
          self.init(low: low, high: high)
          return
        }
      #endif
      self = Self.reading(string)
    }

    /// A string that equals an ASCII one gets that one's words.
    @usableFromInline
    static func reading(_ string: String) -> KeyWords {
      if let words = string.utf8.withContiguousStorageIfAvailable(KeyWords.init(ascii:)) ?? nil { return words }
      guard string.unicodeScalars.allSatisfy({ ascii(equalTo: $0) != nil }) else {
        return KeyWords(hashing: string)
      }
      return withUnsafeTemporaryAllocation(of: UInt8.self, capacity: string.unicodeScalars.count) { bytes in
        _ = bytes.initialize(from: string.unicodeScalars.lazy.compactMap(ascii))
        return KeyWords(ascii: UnsafeBufferPointer(bytes))!
      }
    }

    @inline(__always)
    private init?(ascii bytes: UnsafeBufferPointer<UInt8>) {
      if bytes.count >= 16 {
        var hash: UInt64 = 0
        guard oc_hash_ascii(bytes.baseAddress, bytes.count, &hash) else { return nil }
        self.init(hash: hash)
        return
      }
      var (low, high, index): (UInt64, UInt64, Int) = (0, 0, 0)
      while index < bytes.count {
        if index < 8 {
          low |= UInt64(bytes[index]) << (index * 8)
        } else {
          high |= UInt64(bytes[index]) << (index * 8 - 64)
        }
        index += 1
      }
      guard (low | high) & 0x8080_8080_8080_8080 == 0 else { return nil }
      self.init(low: low, high: high | UInt64(0xE0 | bytes.count) << 56)
    }

    /// Three scalars beyond ASCII are canonically equivalent to ASCII ones.
    private static func ascii(equalTo scalar: Unicode.Scalar) -> UInt8? {
      switch scalar.value {
      case ..<0x80: UInt8(scalar.value)
      case 0x037E: UInt8(ascii: ";")  // Greek question mark
      case 0x1FEF: UInt8(ascii: "`")  // Greek varia
      case 0x212A: UInt8(ascii: "K")  // Kelvin sign
      default: nil
      }
    }
  }
#endif
