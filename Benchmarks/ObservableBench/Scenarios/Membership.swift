import Observable

/// A list of observers, for the scenarios that add and remove. They notify now and then, to check the list.
struct Membership {
  private static let operationsPerCheck: Int = 1024

  let add: (Receiver) -> Void
  let remove: (Receiver) -> Void
  let notify: (Tick) -> Void

  static func weakObservers(_ backend: Backend) -> Membership {
    let source = ObservableThreadSafeClass(backend: backend)
    return Membership(add: source.addObserver, remove: source.removeObserver) { tick in
      source.withObservers { (listener: any Listener) in listener.heard(tick) }
    }
  }

  static func closures(_ backend: Backend) -> Membership {
    let emitter = Emitter<Tick>(backend: backend)
    var tokens: [ObserverToken] = []
    // Only the newest is ever removed.
    return Membership(
      add: { receiver in tokens.append(emitter.subscribe { receiver.heard($0) }) },
      remove: { _ in tokens.removeLast().cancel() }, notify: emitter.send)
  }

  /// As `closures`, once many threads have used the library at the same time, and have ended.
  static func closures(_ backend: Backend, afterThreads count: Int) -> Membership {
    let emitter = Emitter<Void>(backend: backend)
    emitter.subscribe {}.detach()
    let dismiss = Threads.startIdle(count) { emitter.send() }
    dismiss()
    return closures(backend)
  }

  /// Each operation adds the last receiver to the others, and removes it.
  func oneAtATime(_ receivers: [Receiver]) -> Workload {
    for receiver in receivers.dropLast() { add(receiver) }
    let last = receivers[receivers.count - 1]
    return Workload { operations, tick in
      for operation in operations {
        add(last)
        if operation % Self.operationsPerCheck == 0 { notify(tick) }
        remove(last)
      }
    }
  }

  static func expectedSumOneAtATime(_ shape: Shape) -> (Int) -> Int {
    { $0 % operationsPerCheck == 0 ? shape.weight(ofKey: 0) : 0 }
  }

  /// Each operation adds all the receivers, notifies them once, and removes them in a shuffled order.
  func allAtOnce(_ receivers: [Receiver]) -> Workload {
    let shuffled = receivers.indices.sorted { scatter($0) < scatter($1) }.map { receivers[$0] }
    return Workload { operations, tick in
      for _ in operations {
        for receiver in receivers { add(receiver) }
        notify(tick)
        for receiver in shuffled { remove(receiver) }
        notify(tick)
      }
    }
  }
}
