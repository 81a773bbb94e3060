/// The kinds of subscription that both emitters offer.
extension Entry where Message: Sendable {
  init(_ kind: Kind, delivery: Delivery, handler: @escaping @Sendable (Message) -> Void) {
    self.init(handler: .plain(handler), courier: delivery.courier, kind: kind)
  }

  init(onMain handler: @escaping @MainActor (Message) -> Void) {
    self.init(
      handler: .plain { message in MainActor.assumeIsolated { handler(message) } },
      courier: EagerMainCourier(mayNest: true))
  }

  init<Owner: AnyObject & Sendable>(_ owner: Owner, onMain handler: @escaping @MainActor (Owner, Message) -> Void) {
    self.init(
      owner: owner,
      handler: .forOwner { (owner: Owner, message) in MainActor.assumeIsolated { handler(owner, message) } },
      courier: EagerMainCourier(mayNest: true))
  }
}

extension ObserverTable {
  /// Lets an inlinable caller wrap its owner's handler where both can be specialised.
  @usableFromInline
  func add<Key>(
    _ handler: Handler<Message>, owner: AnyObject, delivery: Delivery, at key: TableKey<Key> = TableKey<Never>.unkeyed
  ) {
    add(Entry(owner: owner, handler: handler, courier: delivery.courier), at: key)
  }
}
