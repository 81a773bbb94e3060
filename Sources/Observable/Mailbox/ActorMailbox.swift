/// A mailbox whose handler may suspend. The ``ActorPool`` calls it on an actor, which is its owner or the main actor.
@usableFromInline
final class ActorMailbox<Place: Actor, Value: Sendable>: Mailbox<Value>, ReadyMailbox, @unchecked Sendable {
  @usableFromInline
  typealias Call = @Sendable (isolated Place, Value) async -> Void

  @usableFromInline
  let proxy: ActorProxy
  @usableFromInline @exclusivity(unchecked)
  var handler: Call?
  /// Runs the loop on the actor, and returns whether values still wait. It is specialised where the mailbox was made.
  @usableFromInline
  let receive: @Sendable (isolated ActorProxy, ActorMailbox, PoolWorker) async -> Bool

  @inlinable
  init(_ policy: Policy?, proxy: ActorProxy, owner: AnyObject?, handler: @escaping Call) {
    (self.proxy, self.handler) = (proxy, handler)
    receive = { proxy, mailbox, worker in
      guard proxy.admit(worker) else { return true }
      var loop = ReceiveLoop(mailbox)
      while let value = loop.next(in: &worker.slice) {
        let actor = Place.self == MainActor.self ? MainActor.shared : loop.owner!
        worker.handler = Borrowed(mailbox)
        await mailbox.handler!(unsafeDowncast(actor, to: Place.self), value)
        worker.handler = nil
        if Task.isCancelled { worker.slice = TimeSlice(isOver: true) }
      }
      loop.owner = nil
      proxy.leave()
      return loop.hasMore
    }
    super.init(policy, owner: owner, goesIdle: true)
  }

  func run(by worker: PoolWorker) async {
    switch proxy.send(worker, for: self) {
    case .later: break
    case .actorIsGone: cancel()
    case .now: if await receive(proxy, self, worker) { wake() }
    }
  }

  @usableFromInline
  override func wake() { ActorPool.shared.add(self) }

  @usableFromInline
  override func retire() {
    Teardown.release { handler.take() }
    super.retire()
  }

  override var maySuspend: Bool { true }

  override var place: String { "mailbox on the \(Place.self == MainActor.self ? "main actor" : "actor")" }
}
