import Dispatch

/// How values reach other threads without mailboxes. Neither way can drop a waiting delivery on removal, as the library must.
enum HandWrittenDelivery {
  private typealias Handler = Subscriber<Receipt?>

  static func workload(_ shape: Shape, _ receivers: [Receiver], keys: some Keys) -> Workload {
    let (inboxes, destination) = (receivers.map(Inbox.init), shape.destination)
    let (handlers, consumers) =
      destination.isAsync ? asyncStreams(to: inboxes, destination) : (blocks(to: inboxes, destination), [])
    return Receipt.workload(HandWrittenLock.closures(shape, handlers, keys: keys), shape, keeping: consumers)
  }

  /// An `AsyncStream` for each receiver, read by a task or by an actor.
  private static func asyncStreams(to inboxes: [Inbox], _ destination: Shape.Destination) -> ([Handler], [Consumer]) {
    var consumers: [Consumer] = []
    let handlers = inboxes.map { inbox -> Handler in
      let (stream, continuation) = AsyncStream.makeStream(of: Receipt?.self)
      consumers.append(
        destination == .actor
          ? Consumer { await InboxActor(inbox).drain(stream) }
          : Consumer { for await receipt in stream { inbox.heard(receipt) } })
      return Subscriber { continuation.yield($0) }
    }
    return (handlers, consumers)
  }

  /// A block for each delivery.
  private static func blocks(to inboxes: [Inbox], _ destination: Shape.Destination) -> [Handler] {
    let queue = destination.isMain ? DispatchQueue.main : DispatchQueue(label: "receivers")
    return inboxes.map { inbox -> Handler in Subscriber { receipt in queue.async { inbox.heard(receipt) } } }
  }
}
