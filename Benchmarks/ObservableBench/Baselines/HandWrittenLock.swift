import Dispatch
import Synchronization

final class Guarded<Value: Sendable>: Sendable {
  let state: Mutex<Value>

  init(_ value: Value) { state = Mutex(value) }
}

/// What a careful programmer writes by hand: copy the array under a `Mutex`, and then call.
enum HandWrittenLock {
  struct WeakListener: Sendable {
    let id: ObjectIdentifier
    weak var listener: (any Listener)?

    init(_ listener: any Listener) { (id, self.listener) = (ObjectIdentifier(listener), listener) }
  }

  typealias Handler<Value> = @Sendable (Value) -> Void

  static func weakObservers(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let (list, extra) = (Guarded(receivers.map(WeakListener.init)), Receiver(weight: 0))
    return Workload(
      run: { operations, tick in for _ in operations { call(list.state.withLock { $0 }, tick) } },
      churn: { _ in
        list.state.withLock { $0.append(WeakListener(extra)) }
        list.state.withLock { remove(extra, from: &$0) }
      })
  }

  static func weakObservers(_ shape: Shape, _ receivers: [Receiver], keys: some Keys) -> Workload {
    guard shape.keys != nil else { return weakObservers(shape, receivers) }
    let keys = Array(keys)
    let (table, extra) = (table(shape, receivers.lazy.map(WeakListener.init), keys: keys), Receiver(weight: 0))
    return Workload(
      run: { operations, tick in
        for operation in operations {
          let key = keys[shape.key(for: operation)]
          if let list = table.state.withLock({ $0[key] }) { call(list, tick) }
        }
      },
      churn: { turn in
        let key = keys[shape.key(for: turn)]
        table.state.withLock { $0[key, default: []].append(WeakListener(extra)) }
        table.state.withLock { remove(extra, from: &$0[key, default: []]) }
      })
  }

  /// Not generic, since a closure that is made in generic code is called through one more thunk.
  static func handlers(of receivers: [Receiver]) -> [Handler<Tick>] {
    receivers.map { receiver -> Handler<Tick> in { receiver.heard($0) } }
  }

  static func closures<Value>(_ shape: Shape, _ handlers: [Handler<Value>], keys: some Keys) -> Sender<Value> {
    guard shape.keys != nil else {
      let list = Guarded(handlers)
      return Sender(
        run: { operations, value in
          for _ in operations { for handler in list.state.withLock({ $0 }) { handler(value) } }
        },
        churn: { _ in
          list.state.withLock { $0.append { _ in } }
          list.state.withLock { _ = $0.removeLast() }
        })
    }
    let table = table(shape, handlers, keys: keys)
    return Sender(
      run: { operations, value in
        for operation in operations {
          let key = keys[shape.key(for: operation)]
          guard let list = table.state.withLock({ $0[key] }) else { continue }
          for handler in list { handler(value) }
        }
      },
      churn: { turn in
        let key = keys[shape.key(for: turn)]
        table.state.withLock { $0[key]?.append { _ in } }
        table.state.withLock { _ = $0[key]?.removeLast() }
      })
  }

  /// It cannot drop a waiting delivery on removal, as the library must.
  static func queued(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let list = Guarded(handlers(of: receivers))
    let queue = DispatchQueue(label: "receivers")
    return Workload { operations, tick in
      for _ in operations { for handler in list.state.withLock({ $0 }) { queue.async { handler(tick) } } }
      queue.sync {}
    }
  }

  @inline(__always)
  static func call(_ list: [WeakListener], _ tick: Tick) {
    for index in list.indices { list[index].listener?.heard(tick) }
  }

  static func remove(_ receiver: Receiver, from list: inout [WeakListener]) {
    if let index = list.lastIndex(where: { $0.id == ObjectIdentifier(receiver) }) { list.remove(at: index) }
  }

  private static func table<All: Keys, Entry>(_ shape: Shape, _ entries: some Sequence<Entry>, keys: All)
    -> Guarded<[All.Element: [Entry]]>
  {
    var lists: [All.Element: [Entry]] = [:]
    for (index, entry) in entries.enumerated() { lists[keys[index / shape.observers], default: []].append(entry) }
    return Guarded(lists)
  }
}
