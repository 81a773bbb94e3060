import Dispatch
import Observable

/// Notification through each family's public API.
enum Notifying {
  static func weakObservers(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let (source, extra) = (ObservableThreadSafeClass(backend: backend), Receiver(weight: 0))
    source.addObserver(receivers)
    return Workload(
      run: { operations, tick in
        for _ in operations { source.withObservers { (listener: any Listener) in listener.heard(tick) } }
      },
      churn: { _ in
        source.addObserver(extra)
        source.removeObserver(extra)
      })
  }

  static func weakObservers(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver], keys: some Keys) -> Workload {
    guard shape.keys != nil else { return weakObservers(backend, shape, receivers) }
    let (source, keys, extra) = (KeyedObservableThreadSafeClass(backend: backend), Array(keys), Receiver(weight: 0))
    for (index, receiver) in receivers.enumerated() {
      source.addKeyedObserver(key: keys[index / shape.observers], receiver)
    }
    return Workload(
      run: { operations, tick in
        for operation in operations {
          source.withKeyedObservers(key: keys[shape.key(for: operation)]) { (_, listener: any Listener) in
            listener.heard(tick)
          }
        }
      },
      churn: { turn in
        source.addKeyedObserver(key: keys[shape.key(for: turn)], extra)
        source.removeKeyedObserver(key: keys[shape.key(for: turn)], extra)
      })
  }

  /// Each receiver is followed by an observer that is no `Listener`.
  static func mixedProtocols(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let (source, strangers) = (ObservableThreadSafeClass(backend: backend), receivers.map { _ in Stranger() })
    for (receiver, stranger) in zip(receivers, strangers) { source.addObserver([receiver, stranger]) }
    return Workload { operations, tick in
      for _ in operations { source.withObservers { (listener: any Listener) in listener.heard(tick) } }
      extendLifetime(strangers)
    }
  }

  /// With no keys, or `Int` keys. It spells out its types as a client would, since a closure that is made in generic
  /// code, or given to an `Events` of unknown origin, takes a nanosecond or two longer to call.
  static func closures(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    guard shape.keys != nil else {
      let emitter = Emitter<Tick>(backend: backend)
      for receiver in receivers { emitter.subscribe { receiver.heard($0) }.detach() }
      return Sender(emitter)
    }
    let emitter = KeyedEmitter<Int, Tick>(backend: backend)
    for (index, receiver) in receivers.enumerated() {
      emitter.subscribe(key: index / shape.observers) { receiver.heard($0) }.detach()
    }
    return Sender(emitter, shape, keys: shape.ints)
  }

  static func closures<All: Keys>(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver], keys: All) -> Workload {
    guard shape.keyKind != .int else { return closures(backend, shape, receivers) }
    let emitter = KeyedEmitter<All.Element, Tick>(backend: backend)
    for (index, receiver) in receivers.enumerated() {
      emitter.subscribe(key: keys[index / shape.observers]) { receiver.heard($0) }.detach()
    }
    return Sender(emitter, shape, keys: keys)
  }

  static func queued(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let (emitter, queue) = (Emitter<Tick>(backend: backend), DispatchQueue(label: "receivers"))
    for receiver in receivers { emitter.subscribe(delivery: .queue(queue)) { receiver.heard($0) }.detach() }
    return Workload { operations, tick in
      for _ in operations { emitter.send(tick) }
      queue.sync {}
    }
  }

  static func subject(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let subject = Subject(backend: backend)
    subject += receivers
    return Workload { operations, tick in
      let note = TickNote(tick)
      for _ in operations { subject ~> note }
    }
  }

  static func quick(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let reporter = Reporter(backend: backend)
    for receiver in receivers { reporter.set(observer: receiver) { $0.heard(try! $1.get()) } }
    return Workload { operations, tick in for _ in operations { reporter.report(tick) } }
  }

  static func keyPath(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let holder = Holder(backend: backend)
    for receiver in receivers { holder.addObserver(receiver, keyPath: \.tick) { $0.heard($1!) } }
    return Workload { operations, tick in for _ in operations { holder.tick = tick } }
  }

  private final class Stranger {}

  private final class Reporter: QuickObserver {
    typealias Item = Tick
    var observers: ReportTable<Tick>

    init(backend: Backend) { observers = ReportTable(backend: backend) }
  }

  private final class Holder: KeyValueObservable {
    let observationStore: ObservationStore<Holder>
    var tick: Tick? { didSet { didChangeValue(for: \Holder.tick) } }

    init(backend: Backend) { observationStore = ObservationStore(backend: backend) }
  }
}
