/// The way into one actor, for all its mailboxes. It sees to it that they do not keep the actor alive.
///
/// Code that is isolated to an actor holds it. The proxy shares the actor's executor and does not hold it, so a receive loop can
/// stay there and still let go between calls. But a worker must hold the actor on its way in, and the runtime holds it
/// while it works through jobs that had to queue. Under load those would overlap for ever. So one worker at a time is on
/// its way, and one that queued behind a loop which has since ended goes round again, which leaves a gap.
@usableFromInline
actor ActorProxy {
  enum Departure {
    case now, later, actorIsGone
  }

  private struct Listing {
    weak var proxy: ActorProxy?
  }

  private static let proxies: Guarded<[ObjectIdentifier: Listing]> = Guarded([:])

  /// Swift asks that an actor keep its executor alive, which this one cannot do without keeping the real actor. It is safe
  /// because nothing is enqueued here unless that actor is held: by the worker on its way in, or by the loop during a call.
  /// If the actor dies between calls, the loop ends without suspending, as any job does that releases its own actor.
  @usableFromInline
  nonisolated let unownedExecutor: UnownedSerialExecutor
  private let identity: ObjectIdentifier
  private let actor: Weak

  // The lock guards these.
  private let lock: Lock = Lock()
  /// The mailbox whose worker is on its way in, or is to be next.
  @exclusivity(unchecked) private nonisolated(unsafe) var first: ObjectIdentifier?
  @exclusivity(unchecked) private nonisolated(unsafe) var others: Fifo<any ReadyMailbox> = Fifo()
  /// How many receive loops are running or suspended.
  @exclusivity(unchecked) private nonisolated(unsafe) var loopCount: Int = 0

  /// The main actor never dies, so each of its mailboxes may have a proxy of its own.
  @usableFromInline
  init(_ actor: any Actor) {
    (unownedExecutor, identity) = (actor.unownedExecutor, ObjectIdentifier(actor))
    self.actor = Weak(actor)
  }

  @usableFromInline
  static func shared(by actor: any Actor) -> ActorProxy {
    let new = ActorProxy(actor)
    var known: (proxy: ActorProxy?, actor: AnyObject?)
    defer { extendLifetime((new, known)) }  // A deinit takes the lock.
    return proxies.withLock { proxies in
      known.proxy = proxies[new.identity]?.proxy
      known.actor = known.proxy?.actor.object
      if let proxy = known.proxy, known.actor != nil { return proxy }
      proxies[new.identity] = Listing(proxy: new)
      return new
    }
  }

  deinit {
    var successor: ActorProxy?
    Self.proxies.withLock { [identity] proxies in
      successor = proxies[identity]?.proxy
      if successor == nil { proxies[identity] = nil }
      proxies.shrinkIfSparse()
    }
    extendLifetime(successor)
  }

  /// Before the worker sets out. A mailbox that must wait is given back to the pool when its time has come.
  nonisolated func send(_ worker: PoolWorker, for mailbox: any ReadyMailbox) -> Departure {
    let mayGo = lock.withLock {
      guard first == nil || first == ObjectIdentifier(mailbox) else {
        others.append(mailbox)
        return false
      }
      (first, worker.isBehindALoop) = (ObjectIdentifier(mailbox), loopCount > 0)
      return true
    }
    guard mayGo else { return .later }
    worker.actor = actor.object
    if worker.actor != nil { return .now }
    if let next = lock.withLock(advanceUnderLock) { ActorPool.shared.add(next) }
    return .actorIsGone
  }

  /// When it has arrived. Returns whether it may receive, and then ``leave()`` must follow.
  @usableFromInline
  func admit(_ worker: PoolWorker) -> Bool {
    worker.actor = nil
    let (isAdmitted, next): (Bool, (any ReadyMailbox)?) = lock.withLock {
      if worker.isBehindALoop, loopCount == 0 { return (false, nil) }
      loopCount += 1
      return (true, advanceUnderLock())
    }
    if let next { ActorPool.shared.add(next) }
    if !isAdmitted { worker.slice = TimeSlice(isOver: true) }  // The runtime lets go only when this worker suspends.
    return isAdmitted
  }

  @usableFromInline
  func leave() { lock.withLock { loopCount -= 1 } }

  private nonisolated func advanceUnderLock() -> (any ReadyMailbox)? {
    let next = others.popFirst()
    first = next.map { ObjectIdentifier($0) }
    return next
  }
}
