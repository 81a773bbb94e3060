/// A mailbox whose handler may suspend. The ``Crew`` calls it on an actor, which is its owner or the main actor.
@usableFromInline
final class ActorMailbox<Place: Actor, Value: Sendable>: Mailbox<Value>, Errand, @unchecked Sendable {
  @usableFromInline
  typealias Call = @Sendable (isolated Place, Value) async -> Void

  @usableFromInline
  let door: Door
  @usableFromInline @exclusivity(unchecked)
  var handler: Call?
  /// Takes one turn on the actor, and returns whether values still wait. It is specialised where the mailbox was made.
  @usableFromInline
  let takeTurn: @Sendable (isolated Door, ActorMailbox, CrewWorker) async -> Bool

  @inlinable
  init(_ policy: Policy, door: Door, owner: AnyObject?, handler: @escaping Call) {
    (self.door, self.handler) = (door, handler)
    takeTurn = { door, mailbox, worker in
      guard door.admit(worker) else { return true }
      var turn = Turn(mailbox)
      while let value = turn.next(at: &worker.pace) {
        worker.renumberCall()
        let actor = Place.self == MainActor.self ? MainActor.shared : turn.owner!
        await mailbox.handler!(unsafeDowncast(actor, to: Place.self), value)
        worker.renumberCall()
        if Task.isCancelled { worker.pace = Pace(isOver: true) }
      }
      turn.owner = nil
      door.leave()
      return turn.hasMore
    }
    super.init(policy, owner: owner, goesIdle: true)
  }

  func run(by worker: CrewWorker) async {
    switch door.send(worker, for: self) {
    case .later: break
    case .actorIsGone: cancel()
    case .now: if await takeTurn(door, self, worker) { wake() }
    }
  }

  @usableFromInline
  override func wake() { Crew.shared.add(self) }

  @usableFromInline
  override func retire() {
    Teardown.release(&handler)
    super.retire()
  }

  override var goal: Goal? { goalForHandler }

  override var maySuspend: Bool { true }

  override var place: String { "mailbox on the \(Place.self == MainActor.self ? "main actor" : "actor")" }
}
