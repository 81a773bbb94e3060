import Dispatch

/// The registrations under one key, in order. The table's lock guards it.
final class DispatchList {
  /// Absent for the unkeyed list.
  let key: AnyKeyBox?
  let hash: Int
  var first: DispatchNode?
  var last: DispatchNode?
  /// How many nodes count as registered. Others stay linked only while a walk stands on them.
  var memberCount: Int = 0
  /// Once the table is closed: the first node that a walk may still reach.
  var frontier: DispatchNode?

  init(key: AnyKeyBox? = nil, hash: Int = 0) {
    self.key = key
    self.hash = hash
  }

  var nodes: [DispatchNode] { first.map { Array(sequence(first: $0, next: \.next)) } ?? [] }

  func append(_ node: DispatchNode) {
    node.previous = last
    last?.next = node
    first = first ?? node
    last = node
  }

  func unlink(_ node: DispatchNode) {
    node.previous?.next = node.next
    node.next?.previous = node.previous
    if first === node { first = node.next }
    if last === node { last = node.previous }
    if frontier === node { frontier = node.next }
    (node.previous, node.next) = (nil, nil)
  }
}

/// A handler of a type that the table does not know.
@usableFromInline
class AnyHandlerBox {}

@usableFromInline
final class HandlerBox<Message>: AnyHandlerBox {
  @usableFromInline
  let handler: Handler<Message>

  init(_ handler: Handler<Message>) { self.handler = handler }
}

/// One registration of the Dispatch backend. The table's lock guards every variable but `owner`, which never changes.
@usableFromInline
final class DispatchNode: @unchecked Sendable {
  let table: DispatchTable
  let ownerIdentity: ObjectIdentifier?
  let isOnce: Bool
  private(set) weak var owner: AnyObject?

  var serial: Int = 0
  var handler: AnyHandlerBox?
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
  /// Calls that are running outside any walk.
  var callCount: Int = 0
  /// Deliveries that were promised and have not finished.
  var leaseCount: Int = 0
  /// Signalled when both counts of running calls are zero.
  var waiters: [DispatchSemaphore] = []

  init<Message>(_ entry: Entry<Message>, table: DispatchTable) {
    self.table = table
    ownerIdentity = entry.owner.map(ObjectIdentifier.init)
    owner = entry.owner
    isOnce = entry.kind == .once
    handler = entry.handler.map(HandlerBox.init)
    courier = entry.courier
  }

  var isIdle: Bool { walkCount == 0 && callCount == 0 }

  /// The owner, or `nil` after cancelling a node whose owner has died. Call it without the lock.
  @usableFromInline
  func liveOwner() -> AnyObject? {
    if let owner { return owner }
    cancel()
    return nil
  }

  @inlinable @inline(__always)
  func call<Message>(_ box: AnyHandlerBox?, with message: Message) {
    switch unsafeDowncast(box!, to: HandlerBox<Message>.self).handler {
    case .plain(let handler):
      handler(message)
    case .owned(let handler):
      guard let owner = liveOwner() else { return }
      handler(owner, message)
      extendLifetime(owner)
    }
  }

  @inlinable @inline(__always)
  func visitOwner<Target>(_ body: (Target) -> Void) {
    if let owner = liveOwner(), let target = owner as? Target { body(target) }
  }
}

extension DispatchNode: Registration {
  var identity: ObjectIdentity { UInt(bitPattern: ObjectIdentifier(self)) }

  var tableIdentity: ObjectIdentity { table.identity }

  func cancel() { table.change { $0.remove(self) } }

  func waitForCalls() {
    let waiter = DispatchSemaphore(value: 0)
    table.edit { _ in if isIdle { waiter.signal() } else { waiters.append(waiter) } }
    waiter.wait()
  }

  @usableFromInline
  func send<Message>(_ message: Message) {
    deliver { self.call($0, with: message) }
  }

  /// Casts the owner where it is delivered to, since an isolated conformance holds only there.
  @usableFromInline
  func visitOwnerUnderLease<Target>(_ body: @escaping (Target) -> Void) {
    deliver { _ in self.visitOwner(body) }
  }

  /// Runs `call` here or through the courier, unless the node is cancelled by then.
  private func deliver(_ call: @escaping (AnyHandlerBox?) -> Void) {
    let (isLeased, courier) = table.edit { ($0.lease(self), self.courier) }
    guard isLeased else { return }
    guard let courier else { return runLeased(call) }
    courier.deliver { self.runLeased(call) }
  }

  private func runLeased(_ call: (AnyHandlerBox?) -> Void) {
    let context = ThreadContext.current
    context.beginNotification()
    do {
      let (mayCall, handler) = table.edit { _ in
        callCount += 1
        return (!isCancelled, self.handler)
      }
      if mayCall { call(handler) }
    }
    context.endNotification()
    table.edit { $0.finishLeasedCall(self) }
  }
}
