/// An ``Emitter`` for each key, in one table. A value reaches the subscribers of its key alone.
///
/// ```swift
/// let prices = KeyedEmitter<String, Int>()
/// let token = prices.subscribe(key: "tea") { print("tea costs", $0) }
/// prices.send(3, key: "tea")
/// prices.send(4, key: "coffee")
/// // Prints "tea costs 3"
/// token.cancel()
/// ```
///
/// Any thread may call any member, from a handler too. A key is kept only while it has subscribers.
public final class KeyedEmitter<Key: Hashable & Sendable, Value: Sendable>: Sendable {
  @usableFromInline
  let subscribers: SubscriberList<Key, Value, (key: Key, value: Value)>
  @usableFromInline
  let lazyIndirect: LazyReference<IndirectSubscribers<(key: Key, value: Value)>> = LazyReference()

  var indirect: IndirectSubscribers<(key: Key, value: Value)> {
    lazyIndirect.value { IndirectSubscribers(backend: subscribers.backend) }
  }

  /// Makes an emitter with no subscribers.
  public init(backend: Backend = .default) { subscribers = SubscriberList(backend: backend) }

  /// One key's values, with every way to subscribe.
  @inlinable
  public func events(key: Key) -> Events<Value> { Events(OneKey(emitter: self, key: key)) }

  /// The values of several keys. A key that is named twice counts once, and a subscription ends with the last of them.
  public func events(keys: some Sequence<Key>) -> Events<(key: Key, value: Value)> {
    let keys = keys.withoutRepeats()
    return Events { [self] sink, subscription in
      for key in keys { subscribers.connect(Sink { sink.call((key, $0)) }, at: .exact(key), for: subscription) }
    }
  }

  /// The values of every key, present and future. These subscribers are called after the key's own.
  public var events: Events<(key: Key, value: Value)> { Events(EveryKey(emitter: self)) }

  /// Ends the owner's subscriptions to one key, and drops their deliveries that wait. Given one of this emitter's tokens,
  /// it cancels that.
  ///
  /// A subscription to several keys goes on with the others, and keeps what waits for it until the last is unsubscribed.
  @inlinable
  public func unsubscribe(_ owner: AnyObject, key: Key) {
    subscribers.cancelIfToken(owner)
    subscribers.remove(owner, key: key)
  }

  /// Ends all of the owner's subscriptions. Given one of this emitter's tokens, it cancels that.
  ///
  /// - Complexity: O(*n*) in the owner's own subscriptions.
  public func unsubscribe(_ owner: AnyObject) { subscribers.unsubscribe(owner) }

  /// Gives the value to everyone who is subscribed to the key now, then to those of patterns, and then to those of every key. Immediate handlers
  /// have run when this returns.
  ///
  /// - Complexity: O(*n*) in the key's subscribers. On Concurrency Kit, calling repeating, immediate handlers takes no
  ///   lock and allocates nothing.
  @inlinable @inline(__always)
  public func send(_ value: Value, key: Key) {
    if _slowPath(subscribers.everyKey.wasEverUsed) { sendToAll(value, key: key) } else { sendToKey(value, key: key) }
    extendLifetime(self)  // A handler may release the last other reference.
  }

  @inlinable @inline(__always)
  func sendToKey(_ value: Value, key: Key) { subscribers.table.send(value, key: key) }

  @inlinable @inline(never)
  func sendToAll(_ value: Value, key: Key, under pressure: Backpressure? = nil) {
    @inline(__always) func toKey() { Backpressure.apply(pressure) { sendToKey(value, key: key) } }
    subscribers.everyKey.send((key, value)) {
      guard Key.self == String.self, lazyIndirect.isMade else { return toKey() }
      lazyIndirect.withValue { $0.send((key, value), key: key as! String, under: pressure, after: toKey) }
    }
  }

  /// Sends as ``send(_:key:)`` does, but drops nothing, and returns when the value is within each mailbox's bound.
  /// For a mailbox without a policy, that is 1,024.
  ///
  /// Senders go on in the order in which they came. It also returns when the task is cancelled, and does not wait for a
  /// mailbox that has ended or whose handler is waiting for the caller. The value has been sent either way, so a
  /// cancelled task's sends ignore the bound.
  @inlinable
  public nonisolated(nonsending) func sendWithBackpressure(_ value: Value, key: Key) async {
    let pressure = Backpressure()
    pressure.apply { sendToAll(value, key: key, under: pressure) }
    extendLifetime(self)
    await pressure.wait()
  }

  /// Ends the emitter, for every key. What was sent before still arrives; then handlers are released and streams end.
  /// Later sends and subscriptions do nothing.
  public func finish() {
    // In the order of a send, so one that races with this leaves out none of the later kinds of subscriber.
    subscribers.table.close()
    indirect.finish()
    subscribers.finish()
  }

  /// Ends one key's subscriptions as ``finish()`` would. The key can be used again, and subscribers of every key stay.
  public func finish(key: Key) { subscribers.finish(key: key) }

  /// Finishes, and returns when the handlers have had everything that was sent, even if the task is cancelled.
  ///
  /// It does not wait for streams to be read, nor for a handler that is itself waiting for the caller.
  public func finishAndWait() async {
    finish()
    _ = await subscribers.drain(isCancellable: false, otherSends: holdDuringMatches)
  }

  /// As ``finishAndWait()``, but it waits no longer than this. The handlers go on all the same.
  ///
  /// - Returns: `false` if a handler was still busy, or was left out since it is itself waiting for the caller.
  @discardableResult
  public func finishAndWait(timeout: Duration) async -> Bool {
    finish()
    return await subscribers.drain(isCancellable: false, timeout: timeout, otherSends: holdDuringMatches)
  }

  /// Returns when the handlers have had everything that was sent before the call. The emitter stays open, and what is sent
  /// later is not waited for, unless it overtakes a send that was under way. Nor are streams waited for.
  ///
  /// - Returns: `false` if the task is cancelled, or if a handler was left out since it is itself waiting for the caller.
  @discardableResult
  public nonisolated(nonsending) func drain() async -> Bool {
    await subscribers.drain(isCancellable: true, otherSends: holdDuringMatches)
  }

  package var pendingWork: PendingWork { PendingWork(latches: subscribers.latches(otherSends: holdDuringMatches)) }

  private func holdDuringMatches(_ object: AnyObject) { lazyIndirect.value?.gate.holdDuringWalks(object) }

  /// `true` with a key's first subscription and `false` after its last, so that a feed runs only while it is wanted.
  /// Subscriptions to every key do not count.
  ///
  /// A subscriber starts with `true` for each key that is observed already. For each key, calls alternate, and the last says
  /// how things stand. A pair that would undo each other may be left out, but not a stop by ``finish(key:)``.
  ///
  /// Calls come one at a time, on whichever thread made the change, or on a background one. An owner that has died counts
  /// until the emitter notices, at the next send to its key or count of it at the latest.
  public var demand: Events<(key: Key, isObserved: Bool)> {
    Events { [self] sink, subscription in subscribers.connectToDemand(sink, for: subscription) }
  }

  /// The keys that have a live subscription of their own.
  ///
  /// - Complexity: O(*n* log *n*) in the subscriptions.
  public var keys: Set<Key> { Set(subscribers.table.liveRows.compactMap { $0.key?.key(as: Key.self) }) }

  /// How many subscriptions to the key are live, streams included.
  ///
  /// - Complexity: O(*n*) in the key's subscribers.
  public func observerCount(key: Key) -> Int { subscribers.table.count(at: .exact(key)) }

  /// How many subscriptions are live, over all keys. One to several keys counts for each, and one to patterns or to every key once.
  ///
  /// - Complexity: O(*n*) in the subscriptions that have an owner.
  public var observerCount: Int {
    subscribers.table.counts().registrations + subscribers.everyKey.counts().registrations
      + (lazyIndirect.value?.count ?? 0)
  }

  /// How many keys have a live subscription of their own.
  ///
  /// - Complexity: O(*n*) in the subscriptions that have an owner.
  public var keyCount: Int { subscribers.table.counts().keys }
}

extension KeyedEmitter where Value == Void {
  /// Tells everyone who is subscribed to the key now.
  @inlinable
  public func send(key: Key) { send((), key: key) }
}

extension KeyedEmitter: CustomDebugStringConvertible {
  /// Who is subscribed: each one's key, owner's type, delivery and backlog.
  public var debugDescription: String { subscribers.describe(self, others: lazyIndirect.value?.patternRows ?? []) }
}

extension KeyedEmitter {
  @usableFromInline
  struct OneKey: EventSource {
    @usableFromInline
    let emitter: KeyedEmitter
    @usableFromInline
    let key: Key

    @inlinable
    init(emitter: KeyedEmitter, key: Key) { (self.emitter, self.key) = (emitter, key) }

    @inlinable
    func addAlone(_ entry: Entry<Value>) -> Handle? { emitter.subscribers.table.add(entry, at: .exact(key)) }

    @usableFromInline
    func connect(_ sink: Sink<Value>, for subscription: Subscription) {
      emitter.subscribers.connect(sink, at: .exact(key), for: subscription)
    }
  }

  private struct EveryKey: EventSource {
    typealias Pair = (key: Key, value: Value)

    let emitter: KeyedEmitter

    func addAlone(_ entry: Entry<Pair>) -> Handle? { emitter.subscribers.everyKey.add(entry) }

    func connect(_ sink: Sink<Pair>, for subscription: Subscription) {
      emitter.subscribers.connectToEveryKey(sink, for: subscription)
    }
  }
}
