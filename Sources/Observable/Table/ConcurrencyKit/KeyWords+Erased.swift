#if CK_BACKEND
  import Foundation

  /// Keeps the words of keys of different types in step with `AnyHashable`.
  extension KeyWords {
    /// Whether `AnyHashable` may hash or compare the key otherwise than `init(exact:)` does. Most structs and enums
    /// need no erasing.
    @inlinable @inline(__always)
    static func needsErasing<Key>(_ key: Key) -> Bool {
      if Key.self == Int.self || Key.self == String.self || integer(key) != nil { return false }
      let memo = Memo.Table.all.find(ObjectIdentifier(Key.self), ObjectIdentifier(KeyWords.self))
      return memo.map { $0.pointee.fact == .needsErasing } ?? learnWhetherNeedsErasing(Key.self)
    }

    @usableFromInline
    static func learnWhetherNeedsErasing(_ type: Any.Type) -> Bool {
      let answer =
        type == AnyHashable.self || type is AnyClass || type is any OptionalKey.Type
        || type is any _HasCustomAnyHashableRepresentation.Type
      Memo.Table.all.add(
        ObjectIdentifier(type), ObjectIdentifier(KeyWords.self), fact: answer ? .needsErasing : .needsNoErasing)
      return answer
    }

    /// `AnyHashable` has the last word on whether the key is of a type with words of its own; the casts only suggest
    /// which.
    @usableFromInline
    init(erased key: AnyHashable) {
      switch Self.candidate(for: key.base) {
      case .integer(let integer) where AnyHashable(integer) == key:
        self.init(integer: integer)
      case .string(let string) where AnyHashable(string) == key:
        self.init(string: string)
      case .name(let name) where AnyHashable(name) == key:
        self.init(exact: name)
      case .uuid(let uuid) where AnyHashable(uuid) == key:
        self.init(exact: uuid)
      default:
        self.init(hashing: key)
      }
    }

    private enum Candidate {
      case integer(Int)
      case string(String)
      case name(Notification.Name)
      case uuid(UUID)
    }

    private static func candidate(for base: Any) -> Candidate? {
      switch base {
      case let integer as any BinaryInteger: Int(exactly: integer).map(Candidate.integer)
      case let string as String: .string(string)
      case let real as any BinaryFloatingPoint: Int(exactly: real).map(Candidate.integer)
      case let name as Notification.Name: .name(name)
      case let uuid as UUID: .uuid(uuid)
      case let wrapper as any _SwiftNewtypeWrapper: candidate(for: wrapper.rawValue)
      default: nil
      }
    }
  }

  private protocol OptionalKey {}

  extension Optional: OptionalKey {}
#endif
