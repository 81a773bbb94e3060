import Dispatch
import Synchronization

/// What a careful programmer writes by hand: copy the array under a `Mutex`, and then call whoever has not been removed.
enum HandWrittenLock {
  struct WeakListener: Identifiable, Sendable {
    let id: ObjectIdentifier
    weak var listener: (any Listener)?

    init(_ listener: any Listener) { (id, self.listener) = (ObjectIdentifier(listener), listener) }
  }

  static func weakObservers(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let (list, extra) = (Guarded(receivers.map(WeakListener.init)), Receiver(weight: 0))
    return Workload(
      run: { operations, tick in for _ in operations { notify(list, tick) } },
      churn: { _ in
        list.state.withLock { add(extra, to: &$0) }
        list.remove { $0.take(ObjectIdentifier(extra)) }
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
          table.walk {
            $0[key] ?? []
          } call: {
            $0[$1].listener?.heard(tick)
          }
        }
      },
      churn: { turn in
        let key = keys[shape.key(for: turn)]
        table.state.withLock { add(extra, to: &$0[key, default: []]) }
        table.remove { $0[key]?.take(ObjectIdentifier(extra)) }
      })
  }

  /// Not generic, since a closure that is made in generic code is called through one more thunk.
  static func subscribers(of receivers: [Receiver]) -> [Subscriber<Tick>] {
    receivers.map { receiver in Subscriber { receiver.heard($0) } }
  }

  static func closures<Value>(_ shape: Shape, _ subscribers: [Subscriber<Value>], keys: some Keys) -> Sender<Value> {
    let extra = Subscriber<Value>(id: 1) { _ in }
    guard shape.keys != nil else {
      let list = Guarded(subscribers)
      return Sender(
        run: { operations, value in for _ in operations { send(value, to: list) } },
        churn: { _ in
          list.state.withLock { $0.append(extra) }
          list.remove { $0.take(extra.id) }
        })
    }
    let table = table(shape, subscribers, keys: keys)
    return Sender(
      run: { operations, value in
        for operation in operations {
          let key = keys[shape.key(for: operation)]
          table.walk {
            $0[key] ?? []
          } call: {
            $0[$1].handler(value)
          }
        }
      },
      churn: { turn in
        let key = keys[shape.key(for: turn)]
        table.state.withLock { $0[key]?.append(extra) }
        table.remove { $0[key]?.take(extra.id) }
      })
  }

  /// It cannot drop a waiting delivery on removal, as the library must.
  static func queued(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let list = Guarded(subscribers(of: receivers))
    let queue = DispatchQueue(label: "receivers")
    return Workload { operations, tick in
      for _ in operations { for subscriber in list.state.withLock({ $0 }) { queue.async { subscriber.handler(tick) } } }
      queue.sync {}
    }
  }

  @inline(__always)
  static func notify(_ list: Guarded<[WeakListener]>, _ tick: Tick) {
    list.walk {
      $0
    } call: {
      $0[$1].listener?.heard(tick)
    }
  }

  @inline(__always)
  static func send<Value>(_ value: Value, to list: Guarded<[Subscriber<Value>]>) {
    list.walk {
      $0
    } call: {
      $0[$1].handler(value)
    }
  }

  /// An observer is in a list once at most.
  static func add(_ receiver: Receiver, to list: inout [WeakListener]) {
    if !list.indices.contains(where: { list[$0].id == ObjectIdentifier(receiver) }) {
      list.append(WeakListener(receiver))
    }
  }

  private static func table<All: Keys, Entry>(_ shape: Shape, _ entries: some Sequence<Entry>, keys: All)
    -> Guarded<[All.Element: [Entry]]>
  {
    var lists: [All.Element: [Entry]] = [:]
    for (index, entry) in entries.enumerated() { lists[keys[index / shape.observers], default: []].append(entry) }
    return Guarded(lists)
  }
}
