/// The latest value of each key. A subscriber gets what is there now and then every change, with nothing lost or repeated
/// between the two.
///
/// ```swift
/// let prices = ObservableDictionary(["tea": 3])
/// let token = prices.events(key: "tea").subscribe { print("tea", $0 ?? 0) }
/// // Prints "tea 3"
/// prices["tea"] = 4
/// // Prints "tea 4"
/// token.cancel()
/// ```
///
/// Any thread may call any member, from a handler too. Its changes form one chain, as an ``ObservableValue``'s do: every
/// subscriber sees them in that order, one at a time, and a write that comes while one is being delivered is queued.
public final class ObservableDictionary<Key: Hashable & Sendable, Value: Sendable>: Sendable {
  @usableFromInline
  let store: DictionaryStore<Key, Value>

  /// Makes a dictionary with no subscribers.
  public init(_ contents: [Key: Value] = [:], backend: Backend = .default) {
    store = DictionaryStore(contents, backend: backend)
  }

  /// A key's latest value. Setting `nil` removes the key. Writing an equal value is a change; removing an absent key is not.
  ///
  /// A change in place, such as `dictionary[key]! += 1` or a swap of two keys, is one atomic step, as
  /// ``ObservableValue/value`` describes.
  ///
  /// - Complexity: O(1), plus the calls.
  @inlinable
  public subscript(key: Key) -> Value? {
    get { store.read(at: key) }
    set { store.write(newValue, at: key) }
    _modify {
      var edit = store.beginInPlace(at: key)
      defer { store.endInPlace(edit.value, at: edit.place, edit.writer) }
      yield &edit.value
    }
  }

  /// Replaces the contents and tells nobody, so it is only for a dictionary that has never been read or followed.
  package func preload(_ contents: [Key: Value]) { store.read { store.contents = contents } }

  /// The dictionary, for those who may read and follow it but not write it.
  @inlinable
  public var readOnly: ReadOnlyDictionary<Key, Value> { ReadOnlyDictionary(.store(store)) }

  /// `true` with a key's first subscription and `false` after its last, as ``KeyedEmitter/demand`` has it. Those through
  /// ``value(for:)`` count; those to every key, and tracked reads, do not. A handler may write the key.
  public var demand: Events<(key: Key, isObserved: Bool)> {
    Events { [store] sink, subscription in store.subscribers.connectToDemand(sink, for: subscription) }
  }

  /// Ends all of the owner's subscriptions, those to derived values too. Given one of this dictionary's tokens, it cancels
  /// that.
  public func unsubscribe(_ owner: AnyObject) {
    store.unsubscribeFromDerived(owner)
    store.subscribers.unsubscribe(owner)
  }

  /// Ends the subscriptions, once the changes so far have arrived. The dictionary can still be read and written, and a new
  /// subscription gets the contents and then ends.
  public func finish() { store.finish() }

  /// Finishes, and returns when the handlers have had every change, even if the task is cancelled.
  ///
  /// It does not wait for streams to be read, nor for a handler that is itself waiting for the caller.
  public func finishAndWait() async {
    finish()
    _ = await store.subscribers.drain(behind: store, isCancellable: false, derived: store.latchesOfDerived)
  }

  /// As ``finishAndWait()``, but it waits no longer than this. The handlers go on all the same.
  ///
  /// - Returns: `false` if a handler was still busy, or was left out since it is itself waiting for the caller.
  @discardableResult
  public func finishAndWait(timeout: Duration) async -> Bool {
    finish()
    return await store.subscribers.drain(
      behind: store, isCancellable: false, timeout: timeout, derived: store.latchesOfDerived)
  }

  /// Returns when the handlers have had every change that was made before the call. Later changes are not waited for. Nor
  /// are streams.
  ///
  /// - Returns: `false` if the task is cancelled, or if a handler was left out since it is itself waiting for the caller.
  @discardableResult
  public nonisolated(nonsending) func drain() async -> Bool {
    await store.subscribers.drain(behind: store, isCancellable: true, derived: store.latchesOfDerived)
  }

  package var pendingWork: PendingWork {
    PendingWork(latches: store.subscribers.latches(behind: store, derived: store.latchesOfDerived))
  }

  /// From now on, each subscription to it or to what is derived from it keeps `feed` alive. Call it before any is made.
  package func letSubscriptionsKeep(_ feed: AnyObject) { store.node.feed = Feed(feed) }
}

/// The members of ``ReadOnlyDictionary``.
extension ObservableDictionary {
  /// How many keys there are.
  public var count: Int { readOnly.count }

  /// Whether there are no keys.
  public var isEmpty: Bool { readOnly.isEmpty }

  /// The keys at one moment, in O(*n*).
  public var keys: Set<Key> { readOnly.keys }

  /// A copy of the contents at one moment, in O(*n*).
  @inlinable
  public var snapshot: [Key: Value] { readOnly.snapshot }

  /// See ``ReadOnlyDictionary/events(key:)``.
  public func events(key: Key) -> Events<Value?> { readOnly.events(key: key) }

  /// See ``ReadOnlyDictionary/value(for:)``.
  @inlinable
  public func value(for key: Key) -> ReadOnlyValue<Value?> { readOnly.value(for: key) }

  /// See ``ReadOnlyDictionary/changes``.
  @inlinable
  public var changes: Events<DictionaryChanges<Key, Value>> { readOnly.changes }

  /// See ``ReadOnlyDictionary/changes(keys:)``.
  public func changes(keys: some Sequence<Key>) -> Events<DictionaryChanges<Key, Value>> {
    readOnly.changes(keys: keys)
  }

  /// See ``ReadOnlyDictionary/mergedChanges()``.
  public func mergedChanges() -> ObserverStream<DictionaryChanges<Key, Value>> { readOnly.mergedChanges() }

  /// See ``ReadOnlyDictionary/mergedChanges(keys:)``.
  public func mergedChanges(keys: some Sequence<Key>) -> ObserverStream<DictionaryChanges<Key, Value>> {
    readOnly.mergedChanges(keys: keys)
  }
}

extension ObservableDictionary: CustomStringConvertible, CustomDebugStringConvertible {
  /// The contents, as a `Dictionary` shows them.
  public var description: String { readOnly.description }

  /// Who is subscribed: each one's key, owner's type, delivery and backlog.
  public var debugDescription: String { store.subscribers.describe(self) }
}

extension ObservableDictionary: Encodable where Key: Encodable, Value: Encodable {
  /// Encodes the bare dictionary.
  public func encode(to encoder: any Encoder) throws {
    var container = encoder.singleValueContainer()
    try container.encode(snapshot)
  }
}

extension ObservableDictionary: Decodable where Key: Decodable, Value: Decodable {
  /// Makes one with no subscribers from a bare dictionary.
  public convenience init(from decoder: any Decoder) throws {
    self.init(try decoder.singleValueContainer().decode([Key: Value].self))
  }
}
