import Synchronization

/// The ways to subscribe. Each starts with the contents of one moment, and then hears every later change.
extension DictionaryStore {
  /// Lets a job that waits find a handler without keeping it.
  private final class Kept {
    let sink: Sink<Value?>

    init(_ sink: Sink<Value?>) { self.sink = sink }
  }

  func events(key: Key) -> Events<Value?> {
    Events { [self] sink, subscription in
      let (listener, handler) = (Listener(), Kept(sink))
      subscription.add(sourceStage: stage)
      let guarded = listener.guarding(Sink<Value?> { handler.sink.call($0) })
      join(listener, subscribers.connect(guarded, at: .exact(key), for: subscription), fallback: sink) {
        contents[key]
      } send: { [weak handler] registration, value in
        // With the guard out of the way, a write has less to fetch from memory for each subscriber.
        if let sink = handler?.sink { registration.shortenHandler(to: Handler(sink)) }
        registration.send(value)
      }
    }
  }

  var changes: Events<Changes> {
    Events { [self] sink, subscription in
      everyKeyCount.value.add(1, ordering: .relaxed)
      let listener = Listener()
      listener.keep(Finally { [count = everyKeyCount] in count.value.subtract(1, ordering: .relaxed) })
      subscription.add(sourceStage: stage)
      join(listener, subscribers.connectToEveryKey(listener.guarding(sink), for: subscription), fallback: sink) {
        Changes(contents.map { Changes.Change(key: $0, oldValue: nil, newValue: $1) })
      } send: {
        $0.send($1)
      }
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
