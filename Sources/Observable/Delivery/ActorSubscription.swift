import Synchronization

/// A mailbox that a task of its own empties on an actor. The task begins with the first value, inherits nothing from
/// its sender, and is suspended while there is nothing to do.
@usableFromInline
final class ActorSubscription<Value: Sendable>: MailboxSubscription<Value>, @unchecked Sendable {
  /// Goes to the actor, with the owner if there is one, and runs ``takeTurn(on:_:)`` there.
  @usableFromInline
  typealias Visit = @Sendable (ActorSubscription) async -> Void

  private var visit: Visit?
  private let task: HandlerTask

  @usableFromInline
  init(_ policy: Mailbox<Value>.Policy, owner: AnyObject?, place: String, visit: @escaping Visit) {
    (self.visit, task) = (visit, HandlerTask())
    super.init(policy, owner: owner, place: place)
    task.mailbox = mailbox
    _ = mailbox.sleep(.start { self.start() })
  }

  private func start() {
    guard !isCancelled else { return }
    Task.detached { [self] in await task.run { await pump() } }
  }

  private func pump() async {
    while !mailbox.hasEnded {
      await lock.withLock { visit }?(self)
      var slept = false
      await withUnsafeContinuation { continuation in
        slept = mailbox.sleep(.task(continuation))
        if !slept { continuation.resume() }
      }
      if !slept { await Task.yield() }
    }
    cancel()
  }

  /// Calls the handler with what waits, for a moment. `call` returns whether to go on.
  @inlinable
  func takeTurn(on actor: isolated any Actor, _ call: (Value) async -> Bool) async {
    guard enter() else { return }
    var turn = Turn()
    while let value = mailbox.takeOrLinger(), await call(value), !turn.isOver() {}
    mailbox.endTurn()
    leave()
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
    // The handler started this task, and may be waiting for it. A call that lasts a second is taken to be.
    let (call, end) = (mailbox.positionInHand, uptime() + 1_000_000_000)
    return { [mailbox] in isDone() || (uptime() > end && call != nil && mailbox.positionInHand == call) }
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
