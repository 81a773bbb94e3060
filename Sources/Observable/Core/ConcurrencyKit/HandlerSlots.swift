#if CK_BACKEND
  /// A ``Handler`` as it lies in a node. A borrowing method of a non-copyable type calls it in place. Every other way
  /// that was tried retains it first, which costs several times the call.
  @usableFromInline
  struct PlainSlot<Message>: ~Copyable {
    @usableFromInline
    let handler: (Message) -> Void

    @inlinable @inline(__always)
    borrowing func call(_ message: Message) { handler(message) }
  }

  /// As ``PlainSlot``, for a node that has an owner.
  @usableFromInline
  struct OwnedSlot<Message>: ~Copyable {
    @usableFromInline
    let handler: (AnyObject, Message) -> Void

    @inlinable @inline(__always)
    borrowing func call(_ owner: AnyObject, _ message: Message) { handler(owner, message) }
  }
#endif
