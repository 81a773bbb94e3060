import Synchronization

/// One function for each graph, which calls each transform once in an order known beforehand: a limit, and no peer.
extension HandWrittenLock {
  static func chain() -> Workload {
    graph(subscribers: 1) { left, _, subscribers in
      call(subscribers, (0..<10).reduce(left) { value, _ in Graphs.add(value, 1) })
    }
  }

  static func pair(subscribers count: Int) -> Workload {
    graph(subscribers: count) { left, right, subscribers in call(subscribers, Graphs.add(left, right)) }
  }

  static func maps() -> Workload {
    graph(subscribers: 100) { left, _, subscribers in
      for offset in subscribers.indices { subscribers[offset].handler(Graphs.add(left, offset)) }
    }
  }

  static func ladder() -> Workload {
    graph(subscribers: 1) { left, right, subscribers in
      var (left, right) = (left, right)
      for _ in 0..<10 { (left, right) = (Graphs.add(left, right), Graphs.subtract(left, right)) }
      call(subscribers, Graphs.add(left, right))
    }
  }

  static func batch() -> Workload {
    graph(subscribers: 1, setsBoth: true) { left, right, subscribers in call(subscribers, Graphs.add(left, right)) }
  }

  static func keptSum() -> Workload {
    let (tally, sum) = (Tally(), Guarded(1000))
    return Values.workload(tally) { _ in tally.add(sum.state.withLock { $0 }) }
  }

  /// Writes and reads both values under one lock, and computes after it.
  @inline(__always)
  private static func graph(
    subscribers count: Int, setsBoth: Bool = false, _ update: @escaping (Int, Int, [Subscriber<Int>]) -> Void
  )
    -> Workload
  {
    let tally = Tally()
    typealias State = (left: Int, right: Int, subscribers: [Subscriber<Int>])
    let model = InOrder<State, State>((0, 1, (0..<count).map { _ in Subscriber { tally.add($0) } }))
    return Values.workload(tally) { operation in
      model.write {
        $0.left = operation
        if setsBoth { $0.right = operation }
        return $0
      } send: {
        update($0.left, $0.right, $0.subscribers)
      }
    }
  }

  @inline(__always)
  private static func call(_ subscribers: [Subscriber<Int>], _ value: Int) {
    for subscriber in subscribers { subscriber.handler(value) }
  }
}
