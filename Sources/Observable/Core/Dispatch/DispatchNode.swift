import Dispatch

/// One registration of the Dispatch backend. The table's lock guards every variable but `owner`, which never changes.
@usableFromInline
final class DispatchNode: @unchecked Sendable {
  let table: DispatchTable
  @usableFromInline
  let ownerIdentity: ObjectIdentifier?
  let isOnce: Bool
  private(set) weak var owner: AnyObject?

  var serial: Int = 0
  var handler: Handler?
  var courier: (any Courier)?
  var list: DispatchList?
  var previous: DispatchNode?
  var next: DispatchNode?

  var isMember: Bool = true
  var isCancelled: Bool = false
  /// Whether it lasts only until its waiting deliveries have run: the table closed, or it was one-time and fired.
  var isEnded: Bool = false
  /// Walks that stand on it.
  var walkCount: Int = 0
  /// Calls that are running.
  var callCount: Int = 0
  /// Deliveries that were promised and have not finished.
  var leaseCount: Int = 0
  /// Signalled when no call is running.
  var waiters: [DispatchSemaphore] = []

  init(_ entry: UntypedEntry, table: DispatchTable) {
    self.table = table
    ownerIdentity = entry.owner.map(ObjectIdentifier.init)
    owner = entry.owner
    isOnce = entry.kind == .once
    handler = entry.handler
    courier = entry.courier
  }

  /// The owner, or `nil` after cancelling a node whose owner has died. Call it without the lock.
  @usableFromInline
  func liveOwner() -> AnyObject? {
    if let owner { return owner }
    cancel()
    return nil
  }

  /// Lets go of the handler afterwards, and before the owner, whose deinit may block.
  @inlinable @inline(__always)
  func call<Message>(_ handler: inout Handler?, with message: Message) {
    guard ownerIdentity != nil else { return handler.take()!.callPlain(message) }
    let owner = liveOwner()
    if let owner { handler.take()!.callOwned(owner, message) } else { handler = nil }
    extendLifetime(owner)
  }

  @inlinable @inline(__always)
  func visitOwner<Target>(_ body: (Target) -> Void) {
    if let owner = liveOwner(), let target = castAtRunTime(owner, to: Target.self) { body(target) }
  }
}

extension DispatchNode: Registration {
  @usableFromInline
  var identity: ObjectIdentity { UInt(bitPattern: ObjectIdentifier(self)) }

  @usableFromInline
  var tableIdentity: ObjectIdentity { table.identity }

  @usableFromInline
  func cancel() { table.change { $0.remove(self) } }

  @usableFromInline
  func waitForCalls() {
    let waiter = DispatchSemaphore(value: 0)
    table.edit { _ in if callCount == 0 { waiter.signal() } else { waiters.append(waiter) } }
    waiter.wait()
  }

  @usableFromInline
  func send<Message>(_ message: Message) {
    deliver { self.call(&$0, with: message) }
  }

  /// Casts the owner where it is delivered to, since an isolated conformance holds only there.
  @usableFromInline
  func visitOwnerUnderLease<Target>(_ body: @escaping (Target) -> Void) {
    deliver { _ in self.visitOwner(body) }
  }

  /// Runs `call` here or through the courier, unless the node is cancelled by then.
  private func deliver(_ call: @escaping (inout Handler?) -> Void) {
    let (isLeased, courier) = table.edit { ($0.lease(self), self.courier) }
    guard isLeased else { return }
    guard let courier else { return runLeased(call) }
    courier.deliver { self.runLeased(call) }
  }

  private func runLeased(_ call: (inout Handler?) -> Void) {
    let context = ThreadContext.current
    context.beginNotification()
    var handler: Handler?
    let mayCall = table.edit { _ in
      callCount += 1
      handler = self.handler
      return !isCancelled
    }
    if mayCall { call(&handler) }
    context.endNotification()
    table.edit { $0.finishLeasedCall(self) }
  }
}
