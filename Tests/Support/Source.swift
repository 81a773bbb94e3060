import Foundation
import Observable

/// A way to observe, on a backend. The conformance suite runs on all of them.
package struct Flavour: Sendable, Codable, CustomStringConvertible {
  package enum Family: String, CaseIterable, Sendable, Codable {
    case plainClass, threadSafeClass, thread, keyedClass, keyedThreadSafeClass, keyedThread
    case emitter, keyedEmitter, value, derived, dictionary, subject, quick, keyValue
  }

  package let family: Family
  private let backendIndex: Int

  package var backend: Backend { Backend.available[backendIndex] }

  package var description: String { "\(family) on \(backend)" }

  package static let all = Backend.available.indices.flatMap { index in
    Family.allCases.map { Flavour(family: $0, backendIndex: index) }
  }
  /// Their changes form one chain.
  package static let chained: Set<Family> = [.value, .derived, .dictionary]
  package static let threadSafe = all(but: [.plainClass, .keyedClass])
  package static let depthFirst = all(but: chained)
  package static let concurrent = all(but: chained.union([.plainClass, .keyedClass]))
  package static let withDelivery = all(but: [.value, .quick, .keyValue])
  package static let storingClosures = all(of: chained.union([.emitter, .keyedEmitter, .quick, .keyValue]))
  package static let storingObjects = all.filter { flavour in !storingClosures.contains { $0.family == flavour.family }
  }

  package static func all(but families: Set<Family>) -> [Flavour] { all.filter { !families.contains($0.family) } }

  package static func all(of families: Set<Family>) -> [Flavour] { all.filter { families.contains($0.family) } }
}

/// Any family, reduced to adding, removing and notifying an ``Ear``.
package struct Source: @unchecked Sendable {
  private let addEar: (Ear, Delivery, OnRelease?) -> Void
  package let remove: (Ear) -> Void
  package let send: (Int) -> Void
  package let count: () -> Int
  /// What the closures keep alive.
  package private(set) weak var object: AnyObject?

  /// Where the family stores a closure, that closure keeps `keeping` alive.
  package func add(_ ear: Ear, delivery: Delivery = .immediate, keeping: OnRelease? = nil) {
    addEar(ear, delivery, keeping)
  }

  package init(_ flavour: Flavour) {
    let (backend, key) = (flavour.backend, ClashingKey(1))
    switch flavour.family {
    case .plainClass:
      let source = ObservableClass(backend: backend)
      self.init(source, add: source.addObserver) { source.observerCount }
      object = source
    case .threadSafeClass:
      let source = ObservableThreadSafeClass(backend: backend)
      self.init(source, add: source.addObserver) { source.observerCount }
      object = source
    case .thread:
      let source = ObservableThread(backend: backend)
      self.init(source, add: source.addObserver) { source.observerCount }
      object = source
    case .keyedClass:
      let source = KeyedObservableClass(backend: backend)
      self.init(source, key: 7, add: source.addKeyedObserver, count: source.observerCount(key:))
      object = source
    case .keyedThreadSafeClass:
      let source = KeyedObservableThreadSafeClass(backend: backend)
      self.init(source, key: key, add: source.addKeyedObserver, count: source.observerCount(key:))
      object = source
    case .keyedThread:
      let source = KeyedObservableThread(backend: backend)
      self.init(source, key: "key", add: source.addKeyedObserver, count: source.observerCount(key:))
      object = source
    case .emitter:
      let source = Emitter<Int>(backend: backend)
      self.init(
        add: { source.subscribe($0, delivery: $1, Self.handler(keeping: $2)) }, remove: source.unsubscribe,
        send: source.send, count: { source.observerCount })
      object = source
    case .keyedEmitter:
      let source = KeyedEmitter<ClashingKey, Int>(backend: backend)
      self.init(
        add: { source.subscribe($0, key: key, delivery: $1, Self.handler(keeping: $2)) },
        remove: { source.unsubscribe($0, key: key) }, send: { source.send($0, key: key) },
        count: { source.observerCount(key: key) })
      object = source
    case .value:
      let source = ObservableValue(0, backend: backend)
      self.init(
        add: { ear, _, kept in
          let handler = Self.handler(keeping: kept)
          source.subscribe(ear) { [unowned ear] new, _ in handler(ear, new) }
        }, remove: source.unsubscribe, send: { source.value = $0 }, count: { source.observerCount })
      object = source
    case .derived:
      let source = ObservableValue<Int?>(nil, backend: backend)
      self.init(
        source.map { $0 }.events, remove: source.unsubscribe, send: { source.value = $0 },
        count: { source.observerCount })
      object = source
    case .dictionary:
      let source = ObservableDictionary<ClashingKey, Int>(backend: backend)
      self.init(
        source.events(key: key), remove: source.unsubscribe, send: { source[key] = $0 },
        count: { source.debugDescription.split(separator: "\n").count - 1 })
      object = source
    case .subject:
      let source = Subject(backend: backend)
      self.init(
        add: { ear, delivery, _ in source.add(observer: ear, delivery: delivery) }, remove: source.remove,
        send: { source.send(notification: Memo($0)) }, count: { source.observerCount })
      object = source
    case .quick:
      let source = Reporter(backend: backend)
      self.init(
        add: { ear, _, kept in
          let handler = Self.handler(keeping: kept)
          source.set(observer: ear) { handler($0, try! $1.get()) }
        }, remove: source.observers.remove, send: source.report, count: { source.observers.count })
      object = source
    case .keyValue:
      let (source, handles) = (Announcer(backend: backend), Locked([ObjectIdentifier: [KeyValueObservation]]()))
      self.init(
        add: { ear, _, kept in
          let handle = source.addObserver(ear, keyPath: \.value, handler: Self.handler(keeping: kept))
          handles.with { $0[ObjectIdentifier(ear), default: []].append(handle) }
        },
        remove: { ear in
          for handle in handles.with({ $0.removeValue(forKey: ObjectIdentifier(ear)) }) ?? [] {
            source.removeObservation(handle)
          }
        }, send: source.announce, count: { source.observationStore.observations.count })
      object = source
    }
  }

  private init(
    add: @escaping (Ear, Delivery, OnRelease?) -> Void, remove: @escaping (Ear) -> Void,
    send: @escaping (Int) -> Void, count: @escaping () -> Int
  ) {
    (addEar, self.remove, self.send, self.count) = (add, remove, send, count)
  }

  /// For events that start with the present value, which an ear is not to hear.
  private init(
    _ events: Events<Int?>, remove: @escaping (Ear) -> Void, send: @escaping (Int) -> Void, count: @escaping () -> Int
  ) {
    self.init(
      add: { ear, delivery, kept in
        let calls = Locked(0)
        events.compactMap { calls.increment() > 1 ? $0 : nil }.subscribe(
          ear, delivery: delivery, Self.handler(keeping: kept))
      }, remove: remove, send: send, count: count)
  }

  private init(_ source: any Observable, add: @escaping (AnyObject, Delivery) -> Void, count: @escaping () -> Int) {
    self.init(
      add: { ear, delivery, _ in add(ear, delivery) }, remove: { source.removeObserver($0) }, send: source.post,
      count: count)
  }

  private init<Key: Hashable>(
    _ source: any KeyedObservable, key: Key, add: @escaping (Key, AnyObject, Delivery) -> Void,
    count: @escaping (Key) -> Int
  ) {
    self.init(
      add: { ear, delivery, _ in add(key, ear, delivery) }, remove: { source.removeKeyedObserver(key: key, $0) },
      send: { source.post($0, key: key) }, count: { count(key) })
  }

  private static func handler(keeping kept: OnRelease?) -> @Sendable (Ear, Int) -> Void {
    { ear, value in
      kept?.touch()
      ear.heard(value)
    }
  }
}

package final class Reporter: QuickObserver {
  package typealias Item = Int
  package var observers: ReportTable<Int>

  package init(backend: Backend) { observers = ReportTable(backend: backend) }
}

/// Its property reads as whatever the current call is announcing, so that calls may race and nest.
private final class Announcer: KeyValueObservable {
  @TaskLocal private static var announced = 0

  let observationStore: ObservationStore<Announcer>

  init(backend: Backend) { observationStore = ObservationStore(backend: backend) }

  var value: Int { Self.announced }

  func announce(_ value: Int) { Self.$announced.withValue(value) { didChangeValue(for: \Announcer.value) } }
}
