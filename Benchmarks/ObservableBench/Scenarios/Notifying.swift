import Dispatch
import Observable

enum Keys {
  static func strings(_ shape: Shape) -> [String] { (0..<(shape.keys ?? 1)).map { "key-\($0)" } }
}

/// Notification through each family's public API.
enum Notifying {
  static func weakObservers(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    guard shape.keys == nil else { return weakObservers(backend, shape, receivers, keys: Array(0..<shape.keys!)) }
    let (source, extra) = (ObservableThreadSafeClass(backend: backend), Receiver(weight: 0))
    source.addObserver(receivers)
    return Workload(
      run: { operations, tick in
        for _ in operations { source.withObservers { (listener: any Listener) in listener.heard(tick) } }
      },
      churn: {
        source.addObserver(extra)
        source.removeObserver(extra)
      })
  }

  static func weakObservers<Key: Hashable>(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver], keys: [Key])
    -> Workload
  {
    let source = KeyedObservableThreadSafeClass(backend: backend)
    for (index, receiver) in receivers.enumerated() {
      source.addKeyedObserver(key: keys[index / shape.observers], receiver)
    }
    return Workload { operations, tick in
      for operation in operations {
        source.withKeyedObservers(key: keys[shape.key(for: operation)]) { (_, listener: any Listener) in
          listener.heard(tick)
        }
      }
    }
  }

  static func closures(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    guard shape.keys != nil else {
      let emitter = Emitter<Tick>(backend: backend)
      for receiver in receivers { emitter.subscribe { receiver.heard($0) }.detach() }
      return Workload { operations, tick in for _ in operations { emitter.send(tick) } }
    }
    let emitter = KeyedEmitter<Int, Tick>(backend: backend)
    for (index, receiver) in receivers.enumerated() {
      emitter.subscribe(key: index / shape.observers) { receiver.heard($0) }.detach()
    }
    return Workload { operations, tick in
      for operation in operations { emitter.send(tick, key: shape.key(for: operation)) }
    }
  }

  static func queued(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let (emitter, queue) = (Emitter<Tick>(backend: backend), DispatchQueue(label: "receivers"))
    for receiver in receivers { emitter.subscribe(delivery: .queue(queue)) { receiver.heard($0) }.detach() }
    return Workload { operations, tick in
      for _ in operations { emitter.send(tick) }
      queue.sync {}
    }
  }

  static func value(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let box = ObservableValue<Tick?>(nil, backend: backend)
    for receiver in receivers { box.subscribe(receiver) { new, _ in receiver.heard(new!) } }
    return Workload { operations, tick in for _ in operations { box.value = tick } }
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
