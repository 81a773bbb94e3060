/// The subscriptions of `subscribeOnMain`, which both emitters offer.
extension Entry where Message: Sendable {
  init(onMain handler: @escaping @MainActor (Message) -> Void) {
    self.init(courier: EagerMainCourier(mayNest: true)) { message in MainActor.assumeIsolated { handler(message) } }
  }

  init<Owner: AnyObject & Sendable>(owner: Owner, onMain handler: @escaping @MainActor (Owner, Message) -> Void) {
    self.init(owner: owner, courier: EagerMainCourier(mayNest: true)) { owner, message in
      MainActor.assumeIsolated { handler(owner, message) }
    }
  }
}
