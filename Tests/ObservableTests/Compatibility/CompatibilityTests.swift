import Foundation
import Observable
import Observation
import TestSupport
import Testing

@Observable
private final class Model {
  var count = 0
}

/// An outside conformer, with generic single forms and nothing else.
private final class Recorder: KeyedObservable {
  var calls: [String] = []

  func addObserver<T: AnyObject>(_ observer: T) { calls.append("add") }
  func removeObserver<T: AnyObject>(_ observer: T) { calls.append("remove") }
  func withObservers<T>(_ code: @escaping (T) -> Void) {}
  func addKeyedObserver<Key: Hashable, T: AnyObject>(key: Key, _ observer: T) { calls.append("add \(key)") }
  func removeKeyedObserver<Key: Hashable, T: AnyObject>(key: Key, _ observer: T) { calls.append("remove \(key)") }
  func withKeyedObservers<T, Key: Hashable>(key: Key, _ code: @escaping (Key, T) -> Void) {
    calls.append("with \(key)")
  }
}

private class Thermostat: ObservableClass {
  private var degrees = 18

  func announce() { withObservers { (listener: any Listener) in listener.heard(degrees) } }
}

private final class CountingThermostat: Thermostat {
  var notifications = 0

  override func withObservers<T>(_ code: @escaping (T) -> Void) {
    notifications += 1
    super.withObservers(code)
  }
}

private final class SharedFeed: KeyedObservableThreadSafeClass, @unchecked Sendable {
  let name: String

  init(name: String) {
    self.name = name
    super.init()
  }
}

/// What must keep compiling, and mean what it did, beside a plain import.
struct CompatibilityTests {
  @Test func foundationAndObservationKeepTheirNames() {
    let result: Result<Notification, any Error> = .success(Notification(name: Notification.Name("name")))
    let (model, changes) = (Model(), Locked(0))
    withObservationTracking({ _ = model.count }, onChange: { changes.increment() })
    model.count -= 2
    #expect(try! result.get().name.rawValue == "name")
    #expect(model.count == -2)
    #expect(changes.value == 1)
  }

  @Test func anOutsideConformerGainsEveryOtherForm() {
    let recorder = Recorder()
    let source: any KeyedObservable = recorder
    source.addObserver([Ear(), Model()])
    source.removeKeyedObserver([1, 2], Ear())
    source.addKeyedObserver(key: [1, 2], Ear())
    source.withKeyedObservers(keys: ["a"]) { (_, _: any Listener) in }
    #expect(recorder.calls == ["add", "add", "remove 1", "remove 2", "add [1, 2]", "with a"])
  }

  @Test func subclassesOverrideOmitSelfAndOptInToSendable() async {
    let (thermostat, feed, log) = (CountingThermostat(), SharedFeed(name: "feed"), Log<Int>())
    let ear = Ear { log.add($0) }
    thermostat.addObserver(ear)
    feed.addObserver(ear)
    thermostat.announce()
    await Task.detached { feed.post(feed.name.count) }.value
    #expect(log.value == [18, 4])
    #expect(thermostat.notifications == 1)
    extendLifetime(ear)
  }

  @Test func everyBackendMayBeAskedFor() {
    #if CK_BACKEND
      #expect(Backend.available == [.concurrencyKit, .dispatch])
    #else
      #expect(Backend.available == [.dispatch])
    #endif
    #expect(Backend.default == Backend.available[0])
    let (emitter, log) = (Emitter<Int>(backend: .concurrencyKit), Log<Int>())
    emitter.subscribe { log.add($0) }.detach()
    emitter.send(1)
    #expect(log.value == [1])
  }
}
