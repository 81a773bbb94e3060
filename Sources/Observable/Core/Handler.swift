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

  private let erased: () -> Void

  @inlinable @inline(__always)
  init<Message>(plain call: @escaping (Message) -> Void) { self = unsafeBitCast(Plain(call), to: Handler.self) }

  @inlinable @inline(__always)
  init<Message>(owned call: @escaping (AnyObject, Message) -> Void) {
    self = unsafeBitCast(Owned(call), to: Handler.self)
  }

  @inlinable @inline(__always)
  func callPlain<Message>(_ message: Message) { unsafeBitCast(self, to: Plain<Message>.self).call(message) }

  @inlinable @inline(__always)
  func callOwned<Message>(_ owner: AnyObject, _ message: Message) {
    unsafeBitCast(self, to: Owned<Message>.self).call(owner, message)
  }
}
