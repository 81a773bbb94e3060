import Foundation
import Observable
import TestSupport
import Testing

private protocol Sized: KeyValueObservable { var width: Int { get } }

private final class Window: Sized {
  let observationStore: ObservationStore<Window>
  @KeyValueObserved var width = 1
  @KeyValueObserved var origin = (x: 0, y: 0)
  @KeyValueObserved var isOpen = false
  @KeyValueObserved var track: Track?
  var visibleWidth: Int { isOpen ? width + width : 0 }

  init(_ backend: Backend) { observationStore = ObservationStore(backend: backend) }
}

struct KeyValueTests {
  @Test(arguments: Backend.available)
  func aPathIsCalledWhenAWrappedPropertyThatItReadsIsSet(_ backend: Backend) {
    let (window, log, owner) = (Window(backend), Log<String>(), Ear())
    func observe<Item: Sized>(_ item: Item) { item.addObserver(owner, keyPath: \.width) { log.add("width \($1)") } }
    observe(window)
    let inner = window.addObserver(owner, keyPath: \.origin.x) { log.add("x \($1)") }
    window.addObserver(owner, keyPath: \.visibleWidth) { log.add("visible \($1)") }
    #expect(window.observationStore.observations.count == 3)
    window.origin.x = 5
    window.width = 2
    window.isOpen = true
    window.width = 3
    window.isOpen = false
    window.removeObservation(inner)
    (window.width, window.origin.x) = (4, 6)
    #expect(log.value == ["x 5", "width 2", "visible 4", "width 3", "visible 6", "visible 0", "width 4"])
    extendLifetime(owner)
  }

  @Test(arguments: Backend.available)
  func aPathThroughAnotherObjectFollowsThePresentOne(_ backend: Backend) {
    let (tracks, log, owner, census) = (
      [Track(backend: backend), Track(backend: backend)], Log<Int?>(), Ear(), Census()
    )
    var window: Window? = Window(backend)
    window!.addObserver(owner, keyPath: \.track?.plays) { [member = census.member()] _, plays in
      member.touch()
      log.add(plays)
    }
    for (index, track) in tracks.enumerated() {
      window!.track = track
      track.observationStore.removeAll()
      for other in tracks { other.plays += 10 + index }
    }
    #expect(tracks[1].observationStore.observations.isEmpty)
    window = nil
    tracks[1].plays = 0
    #expect(log.value == [0, 10, 10, 21] && census.alive == 0)
    extendLifetime(owner)
  }

  @Test(arguments: Backend.available)
  func aChangeReachesItsOwnPathsObservers(_ backend: Backend) {
    let (track, log, owner) = (Track(backend: backend), Log<String>(), Ear())
    track.addObserver(owner, keyPath: \.name, options: .initial) { log.add($1) }
    track.addObserver(owner, keyPath: \.plays) { log.add("plays \($1)") }
    track.addObserver(owner, keyPath: \.rank) { log.add("rank \($1)") }
    track.addObserver(owner, keyPath: \.score) { log.add("score \($1)") }
    track.name = "verse"
    track.plays += 1
    track.promote()
    #expect(log.value == ["intro", "verse", "plays 1", "rank 1", "score 1"])
    extendLifetime(owner)
  }

  @Test(arguments: Backend.available, [false, true])
  func eachHandlerReadsThePropertyAnew(_ backend: Backend, isErased: Bool) {
    final class Dial: KeyValueObservable {
      let observationStore: ObservationStore<Dial>
      var level: Int? = 9

      init(_ backend: Backend) { observationStore = ObservationStore(backend: backend) }
    }
    let (dial, log, owner) = (Dial(backend), Log<Int?>(), Ear())
    for _ in 0..<3 {
      dial.addObserver(owner, keyPath: \.level) { [unowned dial] _, level in
        log.add(level)
        dial.level = level == 9 ? 5 : nil
      }
    }
    if isErased { dial.didChangeValue(for: \Dial.level as PartialKeyPath) } else { dial.didChangeValue(for: \.level) }
    #expect(log.value == [9, 5, nil])
    extendLifetime(owner)
  }

  @Test func aClassMayStillAnnounceInItsOwnWay() {
    final class Own: KeyValueObservable {
      let observationStore = ObservationStore<Own>()
      var level = 0 { didSet { didChangeValue(for: \Own.level) } }
      var announced: [PartialKeyPath<Own>] = []

      func didChangeValue(for keyPath: PartialKeyPath<Own>) { announced.append(keyPath) }
    }
    let own = Own()
    own.level = 1
    #expect(own.announced == [\Own.level])
  }

  @Test(arguments: Backend.available)
  func handlesNameTheirObservations(_ backend: Backend) {
    let (track, other, owner) = (Track(backend: backend), Track(backend: backend), Ear())
    let handles = [
      track.addObserver(owner, keyPath: \.plays) { _, _ in }, track.addObserver(owner, keyPath: \.name) { _, _ in },
      track.addObserver(owner, keyPath: \.plays) { _, _ in },
    ]
    other.addObserver(owner, keyPath: \.plays) { _, _ in }
    other.removeObservation(handles[0])
    #expect(track.observationStore.observations == handles)
    #expect(Set(handles + track.observationStore.observations).count == 3)
    track.removeObservation(handles[0])
    #expect(track.observationStore.observations == Array(handles[1...]))
    track.observationStore.removeAll()
    #expect(track.observationStore.observations == [])
    #expect(other.observationStore.observations.count == 1)
    extendLifetime(owner)
  }

  @Test(arguments: Backend.available)
  func aHandleKeepsNeitherTheObjectNorTheHandler(_ backend: Backend) {
    let (census, owner) = (Census(), Ear())
    var track: Track? = Track(backend: backend)
    let isGone = { [weak track] in track == nil }
    let handle = track!.addObserver(owner, keyPath: \.plays) { [member = census.member()] _, _ in member.touch() }
    track = nil
    #expect(isGone())
    #expect(census.alive == 0)
    extendLifetime((handle, owner))
  }
}
