import Synchronization

#if CK_BACKEND
  import CObserverCore
#endif

/// A fact about a pair of types, with some bytes just after it.
///
/// Types live as long as the process, and so do memos. Their chains only grow, so any thread reads and adds without a lock.
@usableFromInline
struct Memo {
  @usableFromInline
  typealias Chain = Atomic<UnsafePointer<Memo>?>

  /// All memos, by a hash of their types.
  @usableFromInline
  struct Table: @unchecked Sendable {
    @usableFromInline
    let chains: UnsafeMutablePointer<Chain>

    #if CK_BACKEND
      @inlinable
      static var bits: Int { Int(OC_MEMO_BITS) }

      @inlinable @inline(__always)
      static var all: Table { Table(oc_memo_storage().unsafelyUnwrapped.assumingMemoryBound(to: Chain.self)) }
    #else
      @inlinable
      static var bits: Int { 12 }

      @usableFromInline
      static let all: Table = {
        let chains = UnsafeMutablePointer<Chain>.allocate(capacity: 1 << bits)
        for index in 0..<1 << bits { (chains + index).initialize(to: Chain(nil)) }
        return Table(chains)
      }()
    #endif

    @inlinable @inline(__always)
    init(_ chains: UnsafeMutablePointer<Chain>) { self.chains = chains }

    @inlinable @inline(__always)
    func chain(_ first: ObjectIdentifier, _ second: ObjectIdentifier) -> UnsafeMutablePointer<Chain> {
      let mixed = UInt64(UInt(bitPattern: first) ^ UInt(bitPattern: second) >> 3) &* 0x9E37_79B9_7F4A_7C15
      return chains + Int(truncatingIfNeeded: mixed >> (64 - Self.bits))
    }

    /// The newest memo about the pair.
    @inlinable @inline(__always)
    func find(_ first: ObjectIdentifier, _ second: ObjectIdentifier) -> UnsafePointer<Memo>? {
      var memo = chain(first, second).pointee.load(ordering: .acquiring)
      while let other = memo, _slowPath(other.pointee.first != first || other.pointee.second != second) {
        memo = other.pointee.next
      }
      return memo
    }

    /// Racing threads may add the same fact twice, which is harmless.
    func add(_ first: ObjectIdentifier, _ second: ObjectIdentifier, fact: Fact, bytes: UnsafeRawBufferPointer? = nil) {
      let memo = UnsafeMutableRawPointer.allocate(
        byteCount: MemoryLayout<Memo>.stride + (bytes?.count ?? 0), alignment: MemoryLayout<Memo>.alignment
      ).initializeMemory(as: Memo.self, repeating: Memo(first: first, second: second, fact: fact), count: 1)
      if let bytes { UnsafeMutableRawBufferPointer(start: memo + 1, count: bytes.count).copyMemory(from: bytes) }
      let chain = chain(first, second)
      // It does not acquire, which would order two senders and so hide their race from ThreadSanitizer.
      repeat {
        memo.pointee.next = chain.pointee.load(ordering: .relaxed)
      } while !chain.pointee.compareExchange(expected: memo.pointee.next, desired: memo, ordering: .releasing).exchanged
    }
  }

  @usableFromInline
  enum Fact: UInt8 {
    // Of a class and the target of a cast.

    /// The bytes are those of the result.
    case succeeds
    /// The bytes name a protocol that the class lacked. Asking the runtime about that one is far cheaper than a cast.
    case lacksProtocol
    case isOfAnotherClass
    /// The cast succeeds on the main actor, and not everywhere.
    case needsMainActor
    case mustBeAsked

    // Of a key's type and `KeyWords`.

    case needsErasing
    case needsNoErasing
  }

  @usableFromInline
  let first: ObjectIdentifier
  @usableFromInline
  let second: ObjectIdentifier
  @usableFromInline
  var next: UnsafePointer<Memo>?
  @usableFromInline
  let fact: Fact
}
