import Synchronization

/// The ways to subscribe. Each starts with the contents of one moment, and then hears every later change.
extension DictionaryStore {
  /// One subscription to several keys, which gathers its keys' parts of a change. Only jobs touch it.
  @usableFromInline
  final class Gatherer {
    /// Where those are in the change.
    fileprivate var places: [Int] = []
    /// While it is present, a feeder passes it on.
    fileprivate var whole: Changes?
    /// Its first feeder. That is cancelled first, so a change that is gathered only in part is not passed on.
    fileprivate var feeder: (any Registration)?

    fileprivate func call(with changes: Changes) {
      whole = changes
      feeder?.send(Value?.none)
      whole = nil
    }
  }

  /// Lets a job that waits find a handler without keeping it.
  private final class Kept {
    let sink: Sink<Value?>

    init(_ sink: Sink<Value?>) { self.sink = sink }
  }

  func events(key: Key) -> Events<Value?> {
    Events(
      ClosureSource(Origin(self, .serial)) { [self] sink, wiring in
        let (listener, handler) = (Listener(), Kept(sink))
        wiring.add(self)
        let guarded = listener.guarding(Sink<Value?> { handler.sink.call($0) })
        join(listener, byKey.connect(guarded, at: .exact(key), &wiring), fallback: sink) {
          contents[key]
        } send: { [weak handler] feeder, value in
          // With the guard out of the way, a write has less to fetch from memory for each subscriber.
          if let sink = handler?.sink { feeder.shortenHandler(to: Handler(sink)) }
          feeder.send(value)
        }
      })
  }

  var changes: Events<Changes> {
    Events(
      ClosureSource(Origin(self, .serial)) { [self] sink, wiring in
        everyKeyCount.value.add(1, ordering: .relaxed)
        let listener = Listener { [count = everyKeyCount] in count.value.subtract(1, ordering: .relaxed) }
        wiring.add(self)
        join(listener, everyKey.connect(listener.guarding(sink), &wiring), fallback: sink) {
          Changes(contents.map { Changes.Change(key: $0, oldValue: nil, newValue: $1) })
        } send: {
          $0.send($1)
        }
      })
  }

  func changes(keys: some Sequence<Key>) -> Events<Changes> {
    let keys = keys.withoutRepeats()
    return Events(
      ClosureSource(Origin(self, .serial)) { [self] sink, wiring in
        let (listener, gatherer, store) = (Listener(), Gatherer(), Borrowed(self))
        let gather = Sink<Value?> { _ in
          if let whole = gatherer.whole { return sink.call(whole) }
          if gatherer.places.isEmpty { store.with { $0.gatherers.append(gatherer) } }
          gatherer.places.append(store.with { $0.place })
        }
        wiring.add(self)
        let guarded = listener.guarding(gather)
        gatherer.feeder = keys.compactMap { byKey.connect(guarded, at: .exact($0), &wiring) }.first
        join(listener, gatherer.feeder, fallback: sink) {
          Changes(
            keys.compactMap { key in contents[key].map { Changes.Change(key: key, oldValue: nil, newValue: $0) } })
        } send: { [weak gatherer] in
          gatherer?.call(with: $1)
        }
      })
  }

  /// In the order in which they were added.
  @usableFromInline
  func callGatherers(of changes: [Changes.Change]) {
    for gatherer in exchange(&gatherers, with: []).sorted(by: { $0.feeder!.serial < $1.feeder!.serial }) {
      gatherer.call(with: Changes(exchange(&gatherer.places, with: []).map { changes[$0] }))
    }
  }

  var demand: Events<(key: Key, isObserved: Bool)> {
    Events(
      ClosureSource(Origin(self, .serial)) { [self] sink, wiring in
        lazyDemand.value { Demand(backend: backend) }
          .connect(sink, to: byKey.table, key: { $0!.key(as: Key.self) }, &wiring)
      })
  }
}
