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

  /// Returns the way to write a value, whose subscriber gets what `derive` makes of it. The old value is released after the lock.
  @inline(__always)
  static func box<Value: Sendable, Derived>(
    _ value: Value, _ subscriber: Subscriber<Derived>, derive: @escaping (Value) -> Derived
  ) -> (Value) -> Void {
    typealias Change = (new: Value, old: Value, subscribers: [Subscriber<Derived>])
    let box = InOrder<(value: Value, subscribers: [Subscriber<Derived>]), Change>((value, [subscriber]))
    return { new in
      box.write {
        (new, exchange(&$0.value, with: new), $0.subscribers)
      } send: {
        box.call($0.subscribers, derive($0.new))
      }
    }
  }

  static func mapped(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let tally = Tally()
    return Values.workload(tally, write: box(0, Subscriber { tally.add($0) }) { Values.derived(from: $0) })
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
