import Observable

/// Sending and churning on an emitter, whoever its subscribers are.
extension Sender where Message: Sendable {
  init(_ emitter: Emitter<Message>) {
    self.init(
      run: { operations, message in for _ in operations { emitter.send(message) } },
      churn: { _ in emitter.subscribe { _ in }.cancel() })
  }

  init<All: Keys>(_ emitter: KeyedEmitter<All.Element, Message>, _ shape: Shape, keys: All) {
    self.init(
      run: { operations, message in
        for operation in operations { emitter.send(message, key: keys[shape.key(for: operation)]) }
      },
      churn: { turn in emitter.subscribe(key: keys[shape.key(for: turn)]) { _ in }.cancel() })
  }
}
