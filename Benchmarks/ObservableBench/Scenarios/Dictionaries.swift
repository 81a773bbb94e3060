import Observable

/// Reading and writing an `ObservableDictionary`. The keys of a scenario's shape are those that it reads or writes.
enum Dictionaries {
  /// Keys from 0 up, and their subscribers.
  struct Contents {
    let count: Int
    /// How many of the keys that are never written have a subscriber.
    var bystanders: Int = 0

    /// Each key starts with the weight of its receiver, so that a read of the wrong key shows.
    var values: [Int: Int] { Dictionary(uniqueKeysWithValues: (0..<count).lazy.map { ($0, $0 + 1) }) }

    /// Each adds its weight and the value, so that a stale value shows as well as a call for the wrong key.
    func forEachSubscriber(
      _ shape: Shape, _ tally: Tally, _ subscribe: (Int, @escaping @Sendable (Int?) -> Void) -> Void
    ) {
      for index in 0..<shape.registrations + bystanders {
        let key = index < shape.registrations ? index / shape.observers : count - 1 - (index - shape.registrations)
        subscribe(key) { tally.add(index &+ 1 &+ ($0 ?? 0)) }
      }
    }
  }

  static var scenarios: [Scenario] {
    var oneKey = write("one-key", Shape(keys: 1), in: Contents(count: 10_000))
    oneKey.baselines[.box] = { shape, _ in inABox(shape, Contents(count: 10_000)) }
    return [
      read(keys: 10_000),
      write("write-1", Shape(keys: 10_000), in: Contents(count: 10_000)),
      write("write-10", Shape(observers: 10, keys: 10_000), in: Contents(count: 10_000)),
      write("modify", Shape(keys: 100), in: Contents(count: 100), modifies: true),
      oneKey,
    ]
      + [1000, 1_000_000].map {
        write("among-\(Size.text($0))", Shape(keys: 100), in: Contents(count: $0, bystanders: $0 / 10))
      }
  }

  static func read(keys: Int) -> Scenario {
    let contents = Contents(count: keys)
    return Scenario(
      name: "dictionary-read", summary: "read 1 of an ObservableDictionary's \(Size.text(keys)) keys",
      shape: Shape(keys: keys),
      library: { backend, shape, _ in
        let dictionary = ObservableDictionary(contents.values, backend: backend)
        return Workload { operations, tick in
          for operation in operations { tick.sum.pointee &+= dictionary[shape.key(for: operation)] ?? 0 }
        }
      }, baselines: [.lock: { shape, _ in HandWrittenLock.readDictionary(shape, contents) }])
  }

  /// An operation writes its number.
  static func write(_ name: String, _ shape: Shape, in contents: Contents, modifies: Bool = false) -> Scenario {
    let summary = [
      "\(modifies ? "modify" : "write") \(shape.keys == 1 ? "the same key" : "1 of \(Size.text(shape.keys ?? 1)) keys")",
      ", with \(shape.observers) subscriber\(shape.observers == 1 ? "" : "s")",
      ", in an ObservableDictionary of \(Size.text(contents.count))",
      contents.bystanders == 0 ? "" : " where \(Size.text(contents.bystanders)) other keys have one",
    ]
    return Scenario(
      name: "dictionary-\(name)", summary: summary.joined(), shape: shape,
      expectedSum: { shape.weight(ofKey: shape.key(for: $0)) + shape.observers * $0 },
      library: { backend, shape, _ in
        let (dictionary, tally) = (ObservableDictionary(contents.values, backend: backend), Tally())
        contents.forEachSubscriber(shape, tally) { dictionary.events(key: $0).subscribe($1).detach() }
        guard modifies else { return Values.workload(tally) { dictionary[shape.key(for: $0)] = $0 } }
        return Values.workload(tally) { operation in dictionary.modify { $0[shape.key(for: operation)]? = operation } }
      }, baselines: [.lock: { shape, _ in HandWrittenLock.writeDictionary(shape, contents, modifies: modifies) }])
  }

  /// Every subscriber of a box hears every write, so this is for a shape with one key.
  private static func inABox(_ shape: Shape, _ contents: Contents) -> Workload {
    let (box, tally) = (ObservableValue(contents.values), Tally())
    contents.forEachSubscriber(shape, tally) { key, handler in box.events.subscribe { handler($0[key]) }.detach() }
    return Values.workload(tally) { operation in box.modify { $0[shape.key(for: operation)] = operation } }
  }
}
