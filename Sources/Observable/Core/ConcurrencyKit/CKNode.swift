#if CK_BACKEND
  import CObserverCore

  /// A pointer to one registration, which a walk's pin, a handle or a lease keeps valid.
  @usableFromInline
  struct CKNode {
    @usableFromInline
    let pointer: UnsafeMutablePointer<oc_node>

    @inlinable @inline(__always)
    init(_ pointer: UnsafeMutablePointer<oc_node>) { self.pointer = pointer }

    /// Calls a node without an owner that the walk has entered.
    @inlinable @inline(__always)
    func callPlain<Message>(_ message: Message) {
      oc_handler_address(pointer).assumingMemoryBound(to: PlainSlot<Message>.self).pointee.call(message)
    }

    /// Calls and leaves any node with a handler that the walk has entered.
    @inlinable @inline(__always)
    func finishCall<Message>(_ message: Message, in walk: oc_walk) {
      guard oc_has_owner(pointer) else {
        callPlain(message)
        return oc_leave(walk.frame, pointer)
      }
      guard let retained = oc_copy_owner(pointer) else {
        oc_leave(walk.frame, pointer)
        return oc_node_abandon(pointer)
      }
      let owner = Unmanaged<AnyObject>.fromOpaque(retained).takeRetainedValue()
      oc_handler_address(pointer).assumingMemoryBound(to: OwnedSlot<Message>.self).pointee.call(owner, message)
      oc_leave(walk.frame, pointer)
      extendLifetime(owner)  // Its deinit may block, and must not hold the handler back.
    }

    /// Notifies a node that may be cancelled, one-time or routed.
    @usableFromInline @inline(never)
    func sendUnderLease<Message>(_ message: Message) {
      deliver { walk in finishCall(message, in: walk) }
    }

    /// Casts the owner where it is delivered to, since an isolated conformance holds only there.
    @usableFromInline @inline(never)
    func visitOwnerUnderLease<Target>(_ body: @escaping (Target) -> Void) {
      deliver { _ in
        guard let owner = oc_copy_owner(pointer) else { return oc_node_abandon(pointer) }
        if let target = CastCache<Target>().cast(consuming: owner) { body(target) }
      }
    }

    /// Runs `call` with the node entered, here or through its courier, unless it is cancelled by then.
    @inline(__always)
    private func deliver(_ call: @escaping (oc_walk) -> Void) {
      if oc_owner_is_dead(pointer) { return oc_node_abandon(pointer) }
      guard let lease = Lease(pointer) else { return }
      guard let box = oc_node_copy_courier(pointer) else { return lease.run(call) }
      Unmanaged<CourierBox>.fromOpaque(box).takeRetainedValue().courier.deliver { lease.run(call) }
    }
  }

  /// The right to one call. It is returned when the call has run, or when a courier drops it.
  private final class Lease {
    private let node: UnsafeMutablePointer<oc_node>

    init?(_ node: UnsafeMutablePointer<oc_node>) {
      guard oc_node_lease(node) else { return nil }
      self.node = node
    }

    deinit { oc_node_return_lease(node) }

    func run(_ call: (oc_walk) -> Void) {
      let walk = oc_single_call(node)
      if walk.count > 0 { call(walk) }
      oc_walk_end(walk)
      extendLifetime(self)
    }
  }

  /// Lets a node hold a courier in one word.
  final class CourierBox {
    let courier: any Courier

    init(_ courier: any Courier) { self.courier = courier }
  }
#endif
