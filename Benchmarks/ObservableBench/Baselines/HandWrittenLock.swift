import Dispatch
import Synchronization

final class Guarded<Value: Sendable>: Sendable {
  let state: Mutex<Value>

  init(_ value: Value) { state = Mutex(value) }
}

/// What a careful programmer writes by hand: copy the array under a `Mutex`, and then call.
enum HandWrittenLock {
  private struct WeakListener: Sendable {
    let id: ObjectIdentifier
    weak var listener: (any Listener)?

    init(_ listener: any Listener) { (id, self.listener) = (ObjectIdentifier(listener), listener) }
  }

  private typealias Handler = @Sendable (Tick) -> Void

  static func weakObservers(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    guard shape.keys == nil else { return weakObservers(shape, receivers, keys: Array(0..<shape.keys!)) }
    let (list, extra) = (Guarded(receivers.map(WeakListener.init)), Receiver(weight: 0))
    return Workload(
      run: { operations, tick in for _ in operations { call(list.state.withLock { $0 }, tick) } },
      churn: {
        add(extra, to: list)
        remove(extra, from: list)
      })
  }

  static func weakObservers<Key: Hashable & Sendable>(_ shape: Shape, _ receivers: [Receiver], keys: [Key]) -> Workload
  {
    var lists: [Key: [WeakListener]] = [:]
    for (index, receiver) in receivers.enumerated() {
      lists[keys[index / shape.observers], default: []].append(WeakListener(receiver))
    }
    let table = Guarded(lists)
    return Workload { operations, tick in
      for operation in operations {
        let key = keys[shape.key(for: operation)]
        if let list = table.state.withLock({ $0[key] }) { call(list, tick) }
      }
    }
  }

  static func closures(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let handlers = receivers.map { receiver -> Handler in { receiver.heard($0) } }
    guard shape.keys != nil else {
      let list = Guarded(handlers)
      return Workload { operations, tick in
        for _ in operations { for handler in list.state.withLock({ $0 }) { handler(tick) } }
      }
    }
    var lists: [Int: [Handler]] = [:]
    for (index, handler) in handlers.enumerated() { lists[index / shape.observers, default: []].append(handler) }
    let table = Guarded(lists)
    return Workload { operations, tick in
      for operation in operations {
        guard let list = table.state.withLock({ $0[shape.key(for: operation)] }) else { continue }
        for handler in list { handler(tick) }
      }
    }
  }

  /// It cannot drop a waiting delivery on removal, as the library must.
  static func queued(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let list = Guarded(receivers.map { receiver -> Handler in { receiver.heard($0) } })
    let queue = DispatchQueue(label: "receivers")
    return Workload { operations, tick in
      for _ in operations { for handler in list.state.withLock({ $0 }) { queue.async { handler(tick) } } }
      queue.sync {}
    }
  }

  static func membership() -> Membership {
    let list = Guarded([WeakListener]())
    return Membership(
      add: { add($0, to: list) }, remove: { remove($0, from: list) }, notify: { call(list.state.withLock { $0 }, $0) })
  }

  @inline(__always)
  private static func call(_ list: [WeakListener], _ tick: Tick) {
    for index in list.indices { list[index].listener?.heard(tick) }
  }

  private static func add(_ receiver: Receiver, to list: Guarded<[WeakListener]>) {
    list.state.withLock { $0.append(WeakListener(receiver)) }
  }

  private static func remove(_ receiver: Receiver, from list: Guarded<[WeakListener]>) {
    list.state.withLock { list in
      if let index = list.lastIndex(where: { $0.id == ObjectIdentifier(receiver) }) { list.remove(at: index) }
    }
  }
}
