#if CK_BACKEND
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
      self = Self.packing(string) ?? KeyWords(hashValue: string.hashValue)
    }

    /// The words of the short ASCII string that this one equals, if there is one.
    @usableFromInline
    static func packing(_ string: String) -> KeyWords? {
      var (low, high, count): (UInt64, UInt64, UInt64) = (0, 0, 0)
      for scalar in string.unicodeScalars {
        guard count < 15, let byte = ascii(equalTo: scalar) else { return nil }
        if count < 8 { low |= byte << (count * 8) } else { high |= byte << ((count - 8) * 8) }
        count += 1
      }
      return KeyWords(low: low, high: high | (0xE0 | count) << 56)
    }

    /// Three scalars beyond ASCII are canonically equivalent to ASCII ones.
    private static func ascii(equalTo scalar: Unicode.Scalar) -> UInt64? {
      switch scalar.value {
      case ..<0x80: UInt64(scalar.value)
      case 0x037E: UInt64(UInt8(ascii: ";"))  // Greek question mark
      case 0x1FEF: UInt64(UInt8(ascii: "`"))  // Greek varia
      case 0x212A: UInt64(UInt8(ascii: "K"))  // Kelvin sign
      default: nil
      }
    }
  }
#endif
