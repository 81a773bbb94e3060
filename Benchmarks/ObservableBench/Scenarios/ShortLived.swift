import Observable

/// Each operation makes a source, adds one observer, notifies it, and releases the source.
enum ShortLived {
  static func weakObserver(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    Workload { operations, tick in
      for _ in operations {
        let source = ObservableThreadSafeClass(backend: backend)
        source.addObserver(receivers[0])
        source.withObservers { (listener: any Listener) in listener.heard(tick) }
      }
    }
  }

  static func closure(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let receiver = receivers[0]
    return Workload { operations, tick in
      for _ in operations {
        let emitter = Emitter<Tick>(backend: backend)
        emitter.subscribe { receiver.heard($0) }.detach()
        emitter.send(tick)
      }
    }
  }

  static func box(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let receiver = receivers[0]
    return Workload { operations, tick in
      for _ in operations {
        let box = ObservableValue<Tick?>(nil, backend: backend)
        box.subscribe(receiver) { new, _ in receiver.heard(new!) }
        box.value = tick
      }
    }
  }
}
