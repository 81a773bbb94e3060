import Synchronization

/// A mailbox that a task of its own empties on an actor. The task begins with the first value, inherits nothing from
/// its sender, and is suspended while there is nothing to do.
@usableFromInline
final class ActorSubscription<Value: Sendable>: MailboxSubscription<Value>, @unchecked Sendable {
  /// Calls the handler for one ``Turn``. It is fetched on the actor, so a busy one does not keep a cancelled handler.
  @usableFromInline
  typealias Visit = @Sendable (isolated any Actor, ActorSubscription) async -> Void

  private var visit: Visit?
  private let isOnMainActor: Bool
  private let task: HandlerTask = HandlerTask()

  /// The actor is the main one, or else the owner.
  @usableFromInline
  init(_ policy: Mailbox<Value>.Policy, owner: AnyObject?, isOnMainActor: Bool, visit: @escaping Visit) {
    (self.visit, self.isOnMainActor) = (visit, isOnMainActor)
    super.init(policy, owner: owner, place: "mailbox on the \(isOnMainActor ? "main actor" : "actor")")
    task.mailbox = mailbox
    _ = mailbox.sleep(.start { Task.detached { await self.task.run { await self.pump() } } })
  }

  private func takeTurn(on actor: isolated any Actor) async { await lock.withLock { visit }?(actor, self) }

  private func pump() async {
    while !mailbox.hasEnded {
      if let actor = isOnMainActor ? MainActor.shared : owner as? any Actor {
        await takeTurn(on: actor)
      } else {
        cancel()
      }
      var slept = false
      await withCheckedContinuation { continuation in
        slept = mailbox.sleep(.task(continuation))
        if !slept { continuation.resume() }
      }
      if !slept { await Task.yield() }
    }
    cancel()
  }

  @usableFromInline
  override func releaseHandler() {
    var handler = lock.withLock { visit.take() }
    Teardown.release(&handler)
  }

  /// A suspended handler may need the very thread that would wait for it, so this waits only for a moment.
  override func waitForCalls() -> Bool {
    var backoff = Backoff()
    let end = uptime() + 10_000_000
    while isBeingCalled, uptime() < end { backoff.block() }
    return !isBeingCalled
  }

  override func progressCheck() -> () -> Bool {
    let (isDone, task) = (mailbox.progressCheck(), task)
    guard let caller = HandlerTask.inherited else { return isDone }
    // Two handlers that both finish their source do not wait for each other, nor does one wait for itself.
    if caller.isCurrent { return { task.isFinishing || isDone() } }
    guard caller === task else { return isDone }
    // The handler started this task, and may be waiting for it. A call that lasts through a second's looks is taken to
    // be. They are counted, not timed, since a busy pool holds up the call and the looks alike.
    let call = mailbox.positionInHand
    var looks = 0
    return { [mailbox] in
      looks += 1
      return isDone() || (looks > 1000 && call != nil && mailbox.positionInHand == call)
    }
  }

  override var isAwaited: Bool { true }
}

/// The task in which an `async` handler runs, as the library's waits know it.
final class HandlerTask: @unchecked Sendable {
  /// Present in the tasks that a handler starts, too.
  @TaskLocal static var inherited: HandlerTask?

  /// Present in the handler itself.
  static var current: HandlerTask? { inherited.flatMap { $0.isCurrent ? $0 : nil } }

  fileprivate(set) weak var mailbox: (any BoundedMailbox)?
  private var identity: Int?
  private let finishing: Atomic<Bool> = Atomic(false)

  fileprivate var isCurrent: Bool { withUnsafeCurrentTask { $0?.hashValue == identity } }

  /// Whether the handler is inside `finishAndWait`.
  var isFinishing: Bool {
    get { finishing.load(ordering: .acquiring) }
    set { finishing.store(newValue, ordering: .releasing) }
  }

  fileprivate func run(_ body: () async -> Void) async {
    identity = withUnsafeCurrentTask { $0?.hashValue }
    await Self.$inherited.withValue(self, operation: body)
  }
}
