/// What a table of `Message`s is asked to add. Owners are held weakly. An attachment is an object that the table keeps
/// for the layers above, and hands back.
@usableFromInline
struct Entry<Message> {
  @usableFromInline
  let untyped: UntypedEntry

  /// A closure that lasts as long as its owner, if it has one, but does not keep it alive during a call.
  @inlinable @inline(__always)
  init(watching owner: AnyObject? = nil, attachment: AnyObject? = nil, handler: Handler.Plain<Message>) {
    untyped = UntypedEntry(owner: owner, handler: Handler(handler), handsOwner: false, attachment: attachment)
  }

  /// A closure with no owner.
  @inlinable @inline(__always)
  init(handler: @escaping (Message) -> Void) { self.init(handler: Handler.Plain(handler)) }

  /// A closure that lasts as long as its owner, and is handed it.
  @inlinable @inline(__always)
  init<Owner: AnyObject>(owner: Owner, attachment: AnyObject? = nil, handler: @escaping (Owner, Message) -> Void) {
    let erased = Handler(Handler.Owned { owner, message in handler(unsafeDowncast(owner, to: Owner.self), message) })
    untyped = UntypedEntry(owner: owner, handler: erased, handsOwner: true, attachment: attachment)
  }

  /// An owner with no handler, for which each sender brings the closure, as in `withObservers`.
  @inlinable @inline(__always)
  init(observer: AnyObject?, attachment: AnyObject?) where Message == Never {
    untyped = UntypedEntry(owner: observer, handler: nil, handsOwner: false, attachment: attachment)
  }
}

/// An entry as a backend gets it.
@usableFromInline
struct UntypedEntry {
  @usableFromInline let owner: AnyObject?
  @usableFromInline let handler: Handler?
  @usableFromInline let handsOwner: Bool
  @usableFromInline let attachment: AnyObject?

  @inlinable @inline(__always)
  init(owner: AnyObject?, handler: Handler?, handsOwner: Bool, attachment: AnyObject?) {
    (self.owner, self.handler, self.handsOwner, self.attachment) = (owner, handler, handsOwner, attachment)
  }
}
