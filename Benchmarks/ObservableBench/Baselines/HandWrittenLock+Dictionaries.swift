import Synchronization

/// A dictionary and its subscribers under one lock.
extension HandWrittenLock {
  struct KeyedStore<Key: Hashable & Sendable, Value: Sendable> {
    /// One lookup finds both.
    struct Entry {
      var value: Value?
      var subscribers: [Subscriber<Value?>] = []

      mutating func write(_ new: Value) -> Change { (new, exchange(&value, with: new), subscribers) }
    }

    typealias Change = (new: Value, old: Value?, subscribers: [Subscriber<Value?>])

    let entries: InOrder<[Key: Entry], Change>

    init(_ contents: [Key: Value]) { entries = InOrder(contents.mapValues { Entry(value: $0) }) }

    func add(_ subscriber: Subscriber<Value?>, at key: Key) {
      entries.withState { $0[key]?.subscribers.append(subscriber) }
    }

    @inline(__always)
    func write(_ new: Value, at key: Key) {
      entries.write {
        $0[key, default: Entry()].write(new)
      } send: {
        entries.call($0.subscribers, $0.new)
      }
    }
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

  /// A `modify` reads and computes under a second lock, for which readers do not wait.
  static func writeDictionary(_ shape: Shape, _ contents: Dictionaries.Contents, modifies: Bool) -> Workload {
    let (store, writers, tally) = (KeyedStore(contents.values), Guarded(()), Tally())
    contents.forEachSubscriber(shape, tally) { store.add(Subscriber(handler: $1), at: $0) }
    guard modifies else { return Values.workload(tally) { store.write($0, at: shape.key(for: $0)) } }
    return Values.workload(tally) { operation in
      let key = shape.key(for: operation)
      store.write(
        writers.state.withLock { _ in store.entries.withState { $0[key]?.value } == nil ? 0 : operation }, at: key)
    }
  }
}
