import Synchronization

/// The ways to subscribe. Each starts with the contents of one moment, and then hears every later change.
extension DictionaryStore {
  /// Lets a job that waits find a handler without keeping it.
  private final class Kept {
    let sink: Sink<Value?>

    init(_ sink: Sink<Value?>) { self.sink = sink }
  }

  private struct OneKey: EventSource {
    let store: DictionaryStore
    let key: Key

    func connect(_ sink: Sink<Value?>, for subscription: Subscription) {
      let listener = Listener()
      subscription.add(sourceStage: store.stage)
      let registration = store.subscribers.connect(listener.guarding(sink), at: .exact(key), for: subscription)
      store.join(listener, registration, fallback: sink, read: { store.contents[key] }, send: { $0.send($1) })
    }

    /// With many keys, a write waits for memory at each closure on its way. So once a plain handler has joined, it lies in the
    /// table by itself. `dictionary-write-10` in the benchmark shows the gain.
    func addAlone(_ entry: Entry<Value?>) -> Handle? {
      guard let sink = entry.plain, store.feed == nil else { return nil }
      let (listener, handler) = (Listener(), Kept(sink))
      let guarded = listener.guarding(Sink<Value?> { handler.sink.call($0) })
      let handle = store.subscribers.table.add(Entry(attachment: store.sharedStage, handler: guarded), at: .exact(key))
      store.join(listener, handle.registration, fallback: sink) {
        store.contents[key]
      } send: { [weak handler] registration, value in
        if let sink = handler?.sink { registration.shortenHandler(to: Handler(sink)) }
        registration.send(value)
      }
      return handle
    }
  }

  func events(key: Key) -> Events<Value?> { Events(OneKey(store: self, key: key)) }

  private var sharedStage: SourceStage { lazyStage.value { SourceStage(stage) } }

  /// `list` makes the first element from the contents, with no lock held.
  @usableFromInline
  func changes(list: @escaping @Sendable ([Key: Value]) -> Changes) -> Events<Changes> {
    Events { [self] sink, subscription in
      everyKeyCount.value.add(1, ordering: .relaxed)
      let listener = Listener()
      listener.keep(Finally { [count = everyKeyCount] in count.value.subtract(1, ordering: .relaxed) })
      subscription.add(sourceStage: stage)
      let registration = subscribers.connectToEveryKey(listener.guarding(sink), for: subscription)
      join(
        listener, registration, fallback: Sink { sink.call(list($0)) }, read: { contents }, send: { $0.send(list($1)) })
    }
  }

  func changes(keys: some Sequence<Key>) -> Events<Changes> {
    let keys = keys.withoutRepeats()
    return Events { [self] sink, subscription in
      let (listener, gatherer, store) = (Listener(), Gatherer(), Borrowed(self))
      let gather = Sink<Value?> { _ in
        if let whole = gatherer.whole { return sink.call(whole) }
        if gatherer.places.isEmpty { store.with { $0.gatherers.append(gatherer) } }
        gatherer.places.append(store.with { $0.place })
      }
      subscription.add(sourceStage: stage)
      let guarded = listener.guarding(gather)
      gatherer.registration = keys.compactMap { subscribers.connect(guarded, at: .exact($0), for: subscription) }.first
      join(listener, gatherer.registration, fallback: sink) {
        Changes(keys.compactMap { key in contents[key].map { Changes.Change(key: key, oldValue: nil, newValue: $0) } })
      } send: { [weak gatherer] in
        gatherer?.call(with: $1)
      }
    }
  }
}
