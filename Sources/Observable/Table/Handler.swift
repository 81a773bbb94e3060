/// A stored closure without its type, so that the code which only keeps it need not be generic. ``Entry`` and
/// ``ObserverTable`` see to it that it is called with the type that it was made with.
///
/// The closure travels in a struct, since a bare one may be wrapped in another on its way into a generic function.
@usableFromInline
struct Handler {
  @usableFromInline
  struct Plain<Message> {
    @usableFromInline
    let call: (Message) -> Void

    @inlinable @inline(__always)
    init(_ call: @escaping (Message) -> Void) { self.call = call }
  }

  /// Is handed the registration's owner.
  @usableFromInline
  struct Owned<Message> {
    @usableFromInline
    let call: (AnyObject, Message) -> Void

    @inlinable @inline(__always)
    init(_ call: @escaping (AnyObject, Message) -> Void) { self.call = call }
  }

  /// A closure's two words, which count no reference. A function of `nil` stands for none.
  @usableFromInline
  typealias Bits = (function: UnsafeMutableRawPointer?, context: UnsafeMutableRawPointer?)

  private let erased: () -> Void

  @inlinable @inline(__always)
  init<Message>(_ plain: Plain<Message>) { self = unsafeBitCast(plain, to: Handler.self) }

  init?(_ bits: Bits) {
    guard bits.function != nil else { return nil }
    self = unsafeBitCast(bits, to: Handler.self)
  }
}

/// Calls a handler where it lies, through a borrowing method of a non-copyable type. Every other way that was tried
/// retains it first, which costs several times the call.
extension Handler {
  @usableFromInline
  struct PlainInPlace<Message>: ~Copyable {
    @usableFromInline
    let handler: (Message) -> Void

    @inlinable @inline(__always)
    borrowing func call(_ message: Message) { handler(message) }
  }

  @usableFromInline
  struct OwnedInPlace<Message>: ~Copyable {
    @usableFromInline
    let handler: (AnyObject, Message) -> Void

    @inlinable @inline(__always)
    borrowing func call(_ owner: AnyObject, _ message: Message) { handler(owner, message) }
  }

  @inlinable @inline(__always)
  static func call<Message>(at address: UnsafeRawPointer, _ message: Message) {
    address.assumingMemoryBound(to: PlainInPlace<Message>.self).pointee.call(message)
  }

  @inlinable @inline(__always)
  static func call<Message>(at address: UnsafeRawPointer, _ owner: AnyObject, _ message: Message) {
    address.assumingMemoryBound(to: OwnedInPlace<Message>.self).pointee.call(owner, message)
  }
}
