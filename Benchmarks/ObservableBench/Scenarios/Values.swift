import Observable

/// Boxes, and the values that derive from them.
enum Values {
  /// What a derived value must be after an operation: its number plus the one before, so that a stale value shows.
  static func derived(from operation: Int) -> Int { 2 * operation - 1 }

  static func read(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let box = ObservableValue(receivers[0].weight, backend: backend)
    return Workload { operations, tick in for _ in operations { tick.sum.pointee &+= box.value } }
  }

  static func write(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let box = ObservableValue<Tick?>(nil, backend: backend)
    for receiver in receivers { box.subscribe(receiver) { new, _ in receiver.heard(new!) } }
    return Workload { operations, tick in for _ in operations { box.value = tick } }
  }

  static func mapped(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let (box, tally) = (ObservableValue(0, backend: backend), Tally())
    box.map { derived(from: $0) }.events.subscribe { tally.add($0) }.detach()
    return workload(tally) { box.value = $0 }
  }

  static func combined(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let (even, odd, tally) = (ObservableValue(0, backend: backend), ObservableValue(-1, backend: backend), Tally())
    even.combined(with: odd) { $0 + $1 }.events.subscribe { tally.add($0) }.detach()
    return workload(tally) { ($0 % 2 == 0 ? even : odd).value = $0 }
  }

  /// Writes each operation's number, and counts what the subscriber adds to `tally` from now on.
  @inline(__always)
  static func workload(_ tally: Tally, write: @escaping (Int) -> Void) -> Workload {
    _ = tally.take()
    return Workload { operations, tick in
      for operation in operations { write(operation) }
      tick.sum.pointee &+= tally.take()
    }
  }
}
