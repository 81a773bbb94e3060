import Synchronization

/// Values and their subscribers under one lock. Unlike a box, they do not keep racing writers' changes in order.
extension HandWrittenLock {
  struct ValueSubscriber: Sendable {
    let handler: Handler<Int>
  }

  static func read(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let box = Guarded(receivers[0].weight)
    return Workload { operations, tick in for _ in operations { tick.sum.pointee &+= box.state.withLock { $0 } } }
  }

  static func write(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let box = Guarded((value: Tick?.none, owners: receivers.map(WeakListener.init)))
    return Workload { operations, tick in
      for _ in operations {
        let owners = box.state.withLock { state in
          state.value = tick
          return state.owners
        }
        call(owners, tick)
      }
    }
  }

  static func mapped(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let tally = Tally()
    let box = Guarded((value: 0, subscribers: [ValueSubscriber { tally.add($0) }]))
    return Values.workload(tally) { operation in
      let subscribers = box.state.withLock { state in
        state.value = operation
        return state.subscribers
      }
      for subscriber in subscribers { subscriber.handler(Values.derived(from: operation)) }
    }
  }

  static func combined(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let tally = Tally()
    let boxes = Guarded((even: 0, odd: -1, subscribers: [ValueSubscriber { tally.add($0) }]))
    return Values.workload(tally) { operation in
      let (sum, subscribers) = boxes.state.withLock { state in
        if operation % 2 == 0 { state.even = operation } else { state.odd = operation }
        return (state.even + state.odd, state.subscribers)
      }
      for subscriber in subscribers { subscriber.handler(sum) }
    }
  }
}
