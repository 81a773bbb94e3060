import Synchronization

/// Values and their subscribers under one lock. A change carries the subscribers of its moment, so a new one sees no gap.
extension HandWrittenLock {
  static func read(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let box = Guarded(receivers[0].weight)
    return Workload { operations, tick in for _ in operations { tick.sum.pointee &+= box.state.withLock { $0 } } }
  }

  static func write(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let box = InOrder<(value: Tick?, owners: [WeakListener]), [WeakListener]>((nil, receivers.map(WeakListener.init)))
    return Workload { operations, tick in
      for _ in operations {
        box.write {
          $0.value = tick
          return $0.owners
        } send: { owners in
          for index in owners.indices { owners[index].listener?.heard(tick) }
        }
      }
    }
  }

  /// A value whose subscriber gets something that is derived from it.
  struct Box<Value: Sendable, Derived> {
    /// The old value is released after the lock.
    typealias Change = (new: Value, old: Value, subscribers: [Subscriber<Derived>])

    let shared: InOrder<(value: Value, subscribers: [Subscriber<Derived>]), Change>

    init(_ value: Value, _ subscriber: Subscriber<Derived>) { shared = InOrder((value, [subscriber])) }

    @inline(__always)
    func write(_ new: Value, derive: (Value) -> Derived) {
      shared.write {
        (new, exchange(&$0.value, with: new), $0.subscribers)
      } send: {
        shared.call($0.subscribers, derive($0.new))
      }
    }
  }

  static func mapped(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let tally = Tally()
    let box = Box(0, Subscriber<Int> { tally.add($0) })
    return Values.workload(tally) { box.write($0) { Values.derived(from: $0) } }
  }

  static func combined(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    typealias State = (even: Int, odd: Int, subscribers: [Subscriber<Int>])
    let tally = Tally()
    let boxes = InOrder<State, State>((0, -1, [Subscriber { tally.add($0) }]))
    return Values.workload(tally) { operation in
      boxes.write {
        if operation % 2 == 0 { $0.even = operation } else { $0.odd = operation }
        return $0
      } send: {
        boxes.call($0.subscribers, $0.even + $0.odd)
      }
    }
  }
}
