#if CK_BACKEND
  import CObserverCore

  /// A handle to a node of the C core, whose functions any thread may call.
  final class CKRegistration: Registration, @unchecked Sendable {
    private let node: UnsafeMutablePointer<oc_node>

    init(retained node: UnsafeMutablePointer<oc_node>) { self.node = node }

    deinit { oc_node_release(node) }

    var identity: ObjectIdentity { UInt(bitPattern: node) }

    var tableIdentity: ObjectIdentity { UInt(bitPattern: node.pointee.table) }

    func cancel() { oc_node_cancel(node) }

    func waitForCalls() { oc_node_wait(node) }

    func send<Message>(_ message: Message) { CKNode(node).sendUnderLease(message) }
  }
#endif
