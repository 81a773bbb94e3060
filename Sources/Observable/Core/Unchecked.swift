/// Carries a value to another thread where the compiler cannot see that this is safe. Each use says why it is.
struct Unchecked<Value>: @unchecked Sendable {
  let value: Value

  init(_ value: Value) { self.value = value }
}

extension Handler {
  /// A handler for an owner that is known to be an `Owner`.
  @inlinable
  static func forOwner<Owner: AnyObject>(_ body: @escaping (Owner, Message) -> Void) -> Handler {
    .owned { owner, message in body(unsafeDowncast(owner, to: Owner.self), message) }
  }
}
