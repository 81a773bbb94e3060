import Synchronization

/// A dictionary and its handlers under one lock. It does not keep racing writers' changes in order.
extension HandWrittenLock {
  /// One lookup finds both.
  private struct Entry: Sendable {
    var value: Int
    var handlers: [KeyHandler] = []

    mutating func write(_ newValue: Int) -> [KeyHandler] {
      value = newValue
      return handlers
    }
  }

  /// In an array, a bare closure would be called through one more thunk.
  private struct KeyHandler: Sendable {
    let call: Handler<Int?>
  }

  static func readDictionary(_ shape: Shape, _ contents: Dictionaries.Contents) -> Workload {
    let table = Guarded(contents.values)
    return Workload { operations, tick in
      for operation in operations {
        let key = shape.key(for: operation)
        tick.sum.pointee &+= table.state.withLock { $0[key] } ?? 0
      }
    }
  }

  static func writeDictionary(_ shape: Shape, _ contents: Dictionaries.Contents) -> Workload {
    let (table, tally) = (Guarded(contents.values.mapValues { Entry(value: $0) }), Tally())
    contents.forEachSubscriber(shape, tally) { key, handler in
      table.state.withLock { $0[key]?.handlers.append(KeyHandler(call: handler)) }
    }
    return Values.workload(tally) { operation in
      let key = shape.key(for: operation)
      let handlers = table.state.withLock { $0[key, default: Entry(value: operation)].write(operation) }
      for handler in handlers { handler.call(operation) }
    }
  }
}
