/// What a family asks a table of `Message`s to add.
@usableFromInline
struct Entry<Message> {
  @usableFromInline
  let untyped: UntypedEntry

  /// A closure with no owner.
  @inlinable @inline(__always)
  init(courier: (any Courier)? = nil, kind: UntypedEntry.Kind = .repeating, handler: @escaping (Message) -> Void) {
    untyped = UntypedEntry(owner: nil, handler: Handler(plain: handler), courier: courier, kind: kind)
  }

  /// A closure that lasts as long as its owner, and is handed it.
  @inlinable @inline(__always)
  init<Owner: AnyObject>(
    owner: Owner, courier: (any Courier)? = nil, kind: UntypedEntry.Kind = .repeating,
    handler: @escaping (Owner, Message) -> Void
  ) {
    let erased = Handler(owned: { owner, message in handler(unsafeDowncast(owner, to: Owner.self), message) })
    untyped = UntypedEntry(owner: owner, handler: erased, courier: courier, kind: kind)
  }

  /// A closure that lasts as long as its owner, if it has one, and is not handed it.
  @inline(__always)
  init(lastingAsLongAs owner: AnyObject?, courier: (any Courier)?, handler: @escaping (Message) -> Void) {
    let erased = owner == nil ? Handler(plain: handler) : Handler(owned: { handler($1) })
    untyped = UntypedEntry(owner: owner, handler: erased, courier: courier, kind: .repeating)
  }

  /// An observer for which each sender brings the closure, as in `withObservers`.
  @inlinable @inline(__always)
  init(observer: AnyObject, courier: (any Courier)?) where Message == Never {
    untyped = UntypedEntry(owner: observer, handler: nil, courier: courier, kind: .unique)
  }
}

/// An entry as a backend gets it.
@usableFromInline
struct UntypedEntry {
  @usableFromInline
  enum Kind {
    case repeating
    case once
    /// If the owner is under the key already, only its courier changes.
    case unique
  }

  /// To be held weakly.
  let owner: AnyObject?
  let handler: Handler?
  /// Absent for immediate delivery.
  let courier: (any Courier)?
  let kind: Kind

  @usableFromInline
  init(owner: AnyObject?, handler: Handler?, courier: (any Courier)?, kind: Kind) {
    (self.owner, self.handler, self.courier, self.kind) = (owner, handler, courier, kind)
  }
}

/// Takes a call away from the sender, to run it somewhere else.
@usableFromInline
protocol Courier: AnyObject, Sendable {
  func deliver(_ call: @escaping () -> Void)
}
