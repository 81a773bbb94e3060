/// A mailbox that has values, as the pool sees it.
protocol ReadyMailbox: AnyObject, Sendable {
  func run(by worker: PoolWorker) async
}

/// One task of the pool. Only that task writes it.
@usableFromInline
final class PoolWorker: HandlerTask, @unchecked Sendable {
  @usableFromInline @exclusivity(unchecked)
  var slice: TimeSlice = TimeSlice()
  /// The actor that it is on its way to, and whether a receive loop was running there when it set out.
  @exclusivity(unchecked) var actor: AnyObject?
  @exclusivity(unchecked) var isBehindALoop: Bool = false
}

/// The few tasks that call all `async` handlers.
///
/// Mailboxes that have values wait in one queue. A worker takes them in turn and hops from actor to actor, which needs no
/// trip through the scheduler while the actor is free. A handler may suspend or block for ever, so as long as the queue is
/// not empty, a *spare* worker is on its way. That also lets a worker rest whenever its time slice is over: the spare takes
/// over, behind whatever else Swift's threads have to do. `Tests/Spin/pool.pml` models this.
final class ActorPool: @unchecked Sendable {
  static let shared: ActorPool = ActorPool()

  /// More workers than this end when they have nothing to do.
  private static var mostResting: Int { 16 }

  private let lock: Lock = Lock()
  @exclusivity(unchecked) private var ready: Fifo<any ReadyMailbox> = Fifo()
  @exclusivity(unchecked) private var hasSpare: Bool = false
  @exclusivity(unchecked) private var resting: [CheckedContinuation<Bool, Never>] = []

  func add(_ mailbox: any ReadyMailbox) {
    lock.lock()
    ready.append(mailbox)
    unlockAndSendForSpare()
  }

  private func unlockAndSendForSpare() {
    guard !hasSpare, !ready.isEmpty else { return lock.unlock() }
    hasSpare = true
    let spare = resting.popLast()
    lock.unlock()
    if let spare { return spare.resume(returning: true) }
    Task.detached {
      let worker = PoolWorker()
      await worker.run { await self.work(as: worker) }
    }
  }

  private func next(asSpare isSpare: Bool) -> (any ReadyMailbox)? {
    lock.lock()
    if isSpare { hasSpare = false }
    let mailbox = ready.popFirst()
    unlockAndSendForSpare()
    return mailbox
  }

  /// A worker whose task a handler has cancelled ends, so that no other call inherits that.
  private func work(as worker: PoolWorker) async {
    repeat {
      worker.slice = TimeSlice()
      var mailbox = next(asSpare: true)
      while mailbox != nil {
        await mailbox.take()?.run(by: worker)
        if !worker.slice.isOver, !Task.isCancelled { mailbox = next(asSpare: false) }
      }
      if Task.isCancelled { return }
    } while await rest()
  }

  private func rest() async -> Bool {
    await withCheckedContinuation { worker in
      let rests = lock.withLock {
        if resting.count < Self.mostResting { resting.append(worker) } else { return false }
        return true
      }
      if !rests { worker.resume(returning: false) }
    }
  }
}
