/// What a table of `Message`s is asked to add. Owners are held weakly. An attachment is an object that the table keeps
/// for the layers above, and hands back.
@usableFromInline
struct Entry<Message> {
  @usableFromInline let owner: AnyObject?
  @usableFromInline let attachment: AnyObject?
  @usableFromInline var plain: Handler.Plain<Message>?
  @usableFromInline var owned: Handler.Owned<Message>?

  /// A closure that lasts as long as its owner, if it has one, but does not keep it alive during a call.
  @inlinable @inline(__always)
  init(watching owner: AnyObject? = nil, attachment: AnyObject? = nil, handler: Handler.Plain<Message>) {
    (self.owner, self.attachment, plain) = (owner, attachment, handler)
  }

  /// A closure with no owner.
  @inlinable @inline(__always)
  init(handler: @escaping (Message) -> Void) { self.init(handler: Handler.Plain(handler)) }

  /// A closure that lasts as long as its owner, and is handed it.
  @inlinable @inline(__always)
  init<Owner: AnyObject>(owner: Owner, attachment: AnyObject? = nil, handler: @escaping (Owner, Message) -> Void) {
    (self.owner, self.attachment) = (owner, attachment)
    owned = Handler.Owned { owner, message in handler(unsafeDowncast(owner, to: Owner.self), message) }
  }

  /// The same, for a closure that takes any object, and so needs none around it.
  @inlinable @inline(__always)
  init(owner: AnyObject, handler: Handler.Owned<Message>) { (self.owner, attachment, owned) = (owner, nil, handler) }

  /// An owner with no handler, for which each sender brings the closure, as in `withObservers`.
  @inlinable @inline(__always)
  init(observer: AnyObject?, attachment: AnyObject?) where Message == Never {
    (owner, self.attachment) = (observer, attachment)
  }

  @inlinable @inline(__always)
  func lend<Result: ~Copyable>(_ body: (LentEntry) -> Result) -> Result {
    var lent = LentEntry()
    if let owner { lent.owner = .passUnretained(owner) }
    if let attachment { lent.attachment = .passUnretained(attachment) }
    if let plain { lent.handler = unsafeBitCast(plain, to: Handler.Bits.self) }
    if let owned { (lent.handler, lent.handsOwner) = (unsafeBitCast(owned, to: Handler.Bits.self), true) }
    return withExtendedLifetime(self) { body(lent) }
  }
}

/// An entry as a backend gets it. It counts no reference, since each copy would cost a tenth of adding it.
@usableFromInline
struct LentEntry {
  @usableFromInline var owner: Unmanaged<AnyObject>?
  @usableFromInline var attachment: Unmanaged<AnyObject>?
  @usableFromInline var handler: Handler.Bits = (nil, nil)
  @usableFromInline var handsOwner: Bool = false

  @inlinable @inline(__always)
  init() {}
}
