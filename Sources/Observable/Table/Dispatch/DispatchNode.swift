import Synchronization

/// One registration of the Dispatch backend. The table's lock guards `handler`, `list` and `placeAmongOwned`.
@usableFromInline
final class DispatchNode: @unchecked Sendable {
  @usableFromInline
  enum Phase: UInt8, AtomicRepresentable, Sendable {
    case live
    /// Its key has ended. It is still called by the walks under way, and removed when they have passed it.
    case ending
    /// No call may begin, and the handler goes when no cursor rests on it.
    case cancelled
    case released
  }

  @usableFromInline
  let table: DispatchTable
  /// Changed under the lock.
  @usableFromInline
  let phase: Atomic<Phase> = Atomic(.live)
  @usableFromInline
  let attached: LazyReference<AnyObject> = LazyReference()
  @usableFromInline @exclusivity(unchecked)
  private(set) weak var owner: AnyObject?
  let ownerIdentity: ObjectIdentifier?
  @usableFromInline
  let handsOwner: Bool
  @usableFromInline @exclusivity(unchecked)
  var serial: Int = 0
  @exclusivity(unchecked) var handler: Handler?
  /// Absent once it is removed.
  @exclusivity(unchecked) var list: DispatchList?
  @exclusivity(unchecked) var placeAmongOwned: Int = 0

  init(_ entry: LentEntry, table: DispatchTable) {
    self.table = table
    ownerIdentity = entry.owner.map { ObjectIdentifier($0.takeUnretainedValue()) }
    owner = entry.owner?.takeUnretainedValue()
    handsOwner = entry.handsOwner
    handler = Handler(entry.handler)
    attach(entry.attachment?.takeUnretainedValue())
  }

  /// Sequentially consistent, as every move of a cursor is: a canceller sees the cursor, or the walk sees the phase.
  @inlinable @inline(__always)
  var currentPhase: Phase { phase.load(ordering: .sequentiallyConsistent) }

  @inlinable @inline(__always)
  var mayBeCalled: Bool { currentPhase.rawValue <= Phase.ending.rawValue }

  func attach(_ attachment: AnyObject?) {
    if let attachment { _ = attached.value { attachment } }
  }

  /// For a walk that has moved on and found the node ending or cancelled, or its cursor held.
  @usableFromInline
  func settle() { table.edit { $0.settle(self) } }
}

extension DispatchNode: Registration {
  @usableFromInline
  var identity: ObjectIdentity { UInt(bitPattern: ObjectIdentifier(self)) }

  @usableFromInline
  var tableIdentity: ObjectIdentity { table.identity }

  @inlinable
  var attachment: AnyObject? { attached.value }

  @usableFromInline
  func cancel() { table.change { $0.remove(self) } }

  @usableFromInline
  func attachIfLive(_ attachment: AnyObject) -> AnyObject? {
    table.edit { _ in list == nil ? nil : attached.value { attachment } }
  }

  @usableFromInline
  func holdDuringCalls(_ object: AnyObject) { table.edit { $0.cursors.hold(object, on: serial) } }

  @usableFromInline
  func releaseHandlerIfIdle() { settle() }

  /// Slots have copies of the handler, so it stays.
  @usableFromInline
  func shortenHandler(to handler: Handler) {}

  @usableFromInline
  func send<Message>(_ message: Message) {
    let claim = table.edit { state in
      list.map { (slot: DispatchSlot(self), cursor: state.cursors.claim(in: $0, from: serial, through: serial)) }
    }
    guard let claim else { return }
    withUnsafePointer(to: claim.slot) { DispatchWalk(slots: $0, count: 1, cursor: claim.cursor).call(message) }
    extendLifetime(self)
  }
}
