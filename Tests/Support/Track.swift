import Observable

/// Lives outside the tests' module, where key paths to its `private(set)` properties are read-only.
package final class Track: KeyValueObservable {
  package let observationStore: ObservationStore<Track>
  package var name = "intro" { didSet { didChangeValue(for: \Track.name) } }
  package private(set) var rank = 0 { didSet { didChangeValue(for: \Track.rank) } }
  @KeyValueObserved package var plays = 0
  @KeyValueObserved package private(set) var score = 0

  package init(backend: Backend) { observationStore = ObservationStore(backend: backend) }

  package func promote() {
    rank += 1
    score += 1
  }
}
