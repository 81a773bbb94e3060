import Synchronization

/// The ways to subscribe. Each starts with the contents of one moment, and then hears every later change.
extension DictionaryChain {
  /// With the sink in it, a write has one object fewer to fetch from memory for each subscriber.
  @usableFromInline
  final class KeyStart: Start, @unchecked Sendable {
    @usableFromInline
    let sink: Sink<Value?>

    @usableFromInline
    init(_ sink: Sink<Value?>) { self.sink = sink }
  }

  /// One subscription to several keys, which gathers its keys' parts of a change. Only rounds touch it.
  private final class Gatherer {
    var parts: [Changes.Change] = []
    /// Any one of its feeders, through which it is called with the whole.
    var feeder: (any Registration)?
  }

  @inlinable
  func events(key: Key) -> Events<Value?> {
    Events(
      ClosureSource(Origin(self, .serial)) { [self] sink, wiring in
        let start = KeyStart(sink)
        let own = Sink<KeyChange> { if start.admits($0.version) { start.sink.call($0.new) } }
        wiring.add(self)
        begin(at: start, byKey.connect(own, at: .exact(key), &wiring), key: key, fallback: sink)
      })
  }

  @usableFromInline
  func begin(at start: Start, _ feeder: (any Registration)?, key: Key, fallback: Sink<Value?>) {
    begin(at: start, feeder) {
      contents[key]
    } send: {
      $0.send(KeyChange(old: nil, new: $1, version: Start.personal))
    } fallback: {
      fallback.call($0)
    }
  }

  var changes: Events<Changes> {
    Events(
      ClosureSource(Origin(self, .serial)) { [self] sink, wiring in
        everyKeyCount.value.add(1, ordering: .relaxed)
        let start = Start { [count = everyKeyCount] in count.value.subtract(1, ordering: .relaxed) }
        wiring.add(self)
        begin(at: start, everyKey.connect(Sink { if start.admits($0.version) { sink.call($0.changes) } }, &wiring)) {
          Changes(contents.map { Changes.Change(key: $0, oldValue: nil, newValue: $1) })
        } send: {
          $0.send((changes: $1, version: Start.personal))
        } fallback: {
          sink.call($0)
        }
      })
  }

  func changes(keys: some Sequence<Key>) -> Events<Changes> {
    let keys = keys.withoutRepeats()
    return Events(
      ClosureSource(Origin(self, .serial)) { [self] sink, wiring in
        let (start, gatherer, chain) = (Start(), Gatherer(), Borrowed(self))
        wiring.add(self)
        for key in keys {
          let gather = Sink<KeyChange> { change in
            guard start.admits(change.version) else { return }
            if change.version == Start.personal { return sink.call(Changes(exchange(&gatherer.parts, with: []))) }
            if gatherer.parts.isEmpty { chain.with { $0.gatherers.append(gatherer.feeder!) } }
            gatherer.parts.append(Changes.Change(key: key, oldValue: change.old, newValue: change.new))
          }
          gatherer.feeder = byKey.connect(gather, at: .exact(key), &wiring) ?? gatherer.feeder
        }
        begin(at: start, gatherer.feeder) {
          keys.compactMap { key in contents[key].map { Changes.Change(key: key, oldValue: nil, newValue: $0) } }
        } send: { [weak gatherer] in
          gatherer?.parts = $1
          $0.send(KeyChange(old: nil, new: nil, version: Start.personal))
        } fallback: {
          sink.call(Changes($0))
        }
      })
  }

  var demand: Events<(key: Key, isObserved: Bool)> {
    Events(
      ClosureSource(Origin(self, .serial)) { [self] sink, wiring in
        lazyDemand.value { Demand(backend: backend) }
          .connect(sink, to: byKey.table, key: { $0!.key(as: Key.self) }, &wiring)
      })
  }
}
