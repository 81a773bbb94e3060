#if CK_BACKEND
  import CObserverCore

  /// A pointer to one registration, which a walk's pin or a handle keeps valid.
  @usableFromInline
  struct CKNode {
    @usableFromInline
    let pointer: UnsafeMutablePointer<oc_node>

    @inlinable @inline(__always)
    init(_ pointer: UnsafeMutablePointer<oc_node>) { self.pointer = pointer }

    @inlinable @inline(__always)
    var attachment: AnyObject? { oc_attachment(pointer).map { Unmanaged.fromOpaque($0).takeUnretainedValue() } }

    /// The owner need not be alive.
    @inlinable @inline(__always)
    var ownersClass: ObjectIdentifier { unsafeBitCast(oc_class_of(oc_owner(pointer)), to: ObjectIdentifier.self) }

    /// Whether `oc_refcount.h` knows this runtime. Raise the version when `RuntimeTests` passes on a new one.
    @inlinable @inline(__always)
    static var countsInPlace: Bool {
      #if arch(x86_64) && compiler(<6.4)
        true
      #else
        false
      #endif
    }

    /// Returns the owner's address, unless it has died.
    @inlinable @inline(__always)
    func retainOwner() -> UnsafeMutableRawPointer? {
      Self.countsInPlace ? oc_try_retain(oc_owner(pointer)) : oc_copy_owner(pointer)
    }

    @inlinable @inline(__always)
    static func release(_ owner: UnsafeMutableRawPointer) { countsInPlace ? oc_release(owner) : swift_release(owner) }

    @inlinable @inline(__always)
    var hasDeadOwner: Bool {
      Self.countsInPlace ? oc_is_owned(pointer) && oc_is_deallocating(oc_owner(pointer)) : oc_owner_is_dead(pointer)
    }

    /// Calls and leaves any node with a handler that the walk has entered.
    @inlinable @inline(__always)
    func finishCall<Message>(_ message: Message, in walk: oc_walk) {
      if oc_hands_owner(pointer), let owner = retainOwner() {
        Unmanaged<AnyObject>.fromOpaque(owner)._withUnsafeGuaranteedRef {
          Handler.call(at: oc_handler_of(pointer), $0, message)
        }
        oc_leave(walk.frame, pointer)
        Self.release(owner)  // Its deinit may block, and must not hold the handler back.
      } else if oc_hands_owner(pointer) || hasDeadOwner {
        oc_leave(walk.frame, pointer)
        oc_abandon(pointer)
      } else {
        Handler.call(at: oc_handler_of(pointer), message)
        oc_leave(walk.frame, pointer)
      }
    }
  }

  extension oc_walk {
    @inlinable @inline(__always)
    func checkingDepth() -> oc_walk {
      if _slowPath(oc_walk_is_at_least(self, Nesting.firstCheckedDepth)) { Nesting.check() }
      return self
    }
  }

  extension oc_handler {
    @inline(__always)
    init(retaining bits: Handler.Bits) {
      self.init(function: bits.function, context: bits.context.flatMap(swift_retain))
    }
  }

  /// A handle to a node of the C core, whose functions any thread may call.
  final class CKRegistration: Registration, @unchecked Sendable {
    private let node: UnsafeMutablePointer<oc_node>

    init(retained node: UnsafeMutablePointer<oc_node>) { self.node = node }

    deinit { oc_node_release(node) }

    var identity: ObjectIdentity { UInt(bitPattern: node) }

    var tableIdentity: ObjectIdentity { UInt(bitPattern: node.pointee.table) }

    var serial: Int { Int(node.pointee.serial) }

    var owner: AnyObject? {
      oc_is_owned(node) ? oc_copy_owner(node).map { Unmanaged.fromOpaque($0).takeRetainedValue() } : nil
    }

    var attachment: AnyObject? { CKNode(node).attachment }

    func cancel() { withExtendedLifetime(self) { oc_node_cancel(node) } }

    func attachIfLive(_ attachment: AnyObject) -> AnyObject? {
      withExtendedLifetime((self, attachment)) { oc_node_attach(node, Unmanaged.passUnretained(attachment).toOpaque()) }
        .map { Unmanaged.fromOpaque($0).takeRetainedValue() }
    }

    func holdDuringCalls(_ object: AnyObject) {
      withExtendedLifetime((self, object)) { oc_hold_during_calls(node, Unmanaged.passUnretained(object).toOpaque()) }
    }

    func releaseHandlerIfIdle() { withExtendedLifetime(self) { _ = oc_node_release_if_idle(node, false) } }

    func shortenHandler(to handler: Handler) {
      withExtendedLifetime((self, handler)) {
        oc_node_replace_handler(node, oc_handler(retaining: unsafeBitCast(handler, to: Handler.Bits.self)))
      }
    }

    func send<Message>(_ message: Message) {
      let walk = oc_single_call(node).checkingDepth()
      if walk.count > 0 { CKNode(node).finishCall(message, in: walk) } else { oc_leave(walk.frame, node) }
      oc_walk_end(walk)
      extendLifetime(self)
    }
  }
#endif
