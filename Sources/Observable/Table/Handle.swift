#if CK_BACKEND
  import CObserverCore
#endif

/// The one handle that adding returns. Most are never shared, and this spares them the object of a ``Registration``.
@usableFromInline
struct Handle: ~Copyable, @unchecked Sendable {
  #if CK_BACKEND
    @usableFromInline
    var ckNode: UnsafeMutablePointer<oc_node>?

    @usableFromInline
    init(retained node: UnsafeMutablePointer<oc_node>?) { ckNode = node }

    // Swift 6.3 crashes if inlinable code ends a value whose deinit is not inlinable.
    @inlinable
    deinit {
      if let ckNode { oc_node_release(ckNode) }
    }
  #endif

  @usableFromInline
  var dispatchNode: DispatchNode?

  @usableFromInline
  init(_ node: DispatchNode? = nil) { dispatchNode = node }

  /// Absent if the table was closed.
  @usableFromInline
  var registration: (any Registration)? {
    #if CK_BACKEND
      if let ckNode {
        oc_node_retain(ckNode)
        return CKRegistration(retained: ckNode)
      }
    #endif
    return dispatchNode
  }

  @inlinable
  func cancel() {
    #if CK_BACKEND
      if let ckNode { oc_node_cancel(ckNode) }
    #endif
    dispatchNode?.cancel()
  }
}
