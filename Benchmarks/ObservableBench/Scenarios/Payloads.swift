import Observable

/// A value of the kinds that programs send, each copy of which counts references.
protocol Payload: Sendable {
  init(weight: Int)

  var weight: Int { get }
}

/// Too long to be stored inline.
extension String: Payload {
  init(weight: Int) { self.init(repeating: "a", count: 24 + weight) }

  var weight: Int { utf8.count - 24 }
}

final class Customer: Payload {
  let weight: Int

  init(weight: Int) { self.weight = weight }
}

struct Invoice: Payload {
  let customer: Customer
  let amounts: [Int]

  init(weight: Int) { (customer, amounts) = (Customer(weight: weight - 1), [weight]) }

  var weight: Int { customer.weight + amounts.count }
}

/// Sends and writes of those values. They are made beforehand, and each subscriber adds the weight of the one that it gets.
enum Payloads {
  static var scenarios: [Scenario] {
    scenarios("string", "a String", String.self) + scenarios("struct", "a struct of two references", Invoice.self)
      + scenarios("class", "an object", Customer.self)
  }

  /// Inlined, so that each closure is made for its type, as in a client.
  @inline(__always)
  private static func scenarios<Item: Payload>(_ kind: String, _ noun: String, _: Item.Type) -> [Scenario] {
    let items = (1...16).map(Item.init(weight:))
    let keyed = Shape(keys: 1000)
    let keys = Array(keyed.longStrings)
    let contents = Dictionary(uniqueKeysWithValues: keys.map { ($0, items[0]) })
    return [
      scenario("emitter-\(kind)-10", "send \(noun) to 10 closures", calls: 10) { backend, tally in
        let emitter = Emitter<Item>(backend: backend)
        for _ in 0..<10 { emitter.subscribe { tally.add($0.weight) }.detach() }
        return Values.workload(tally) { emitter.send(items[$0 & 15]) }
      } byHand: { tally in
        let list = Guarded((0..<10).map { _ in Subscriber<Item> { tally.add($0.weight) } })
        return Values.workload(tally) { HandWrittenLock.send(items[$0 & 15], to: list) }
      },
      scenario("value-\(kind)", "set \(noun) in an ObservableValue with 1 closure") { backend, tally in
        let box = ObservableValue(items[0], backend: backend)
        box.events.subscribe { tally.add($0.weight) }.detach()
        return Values.workload(tally) { box.value = items[$0 & 15] }
      } byHand: { tally in
        let box = HandWrittenLock.Box(items[0], Subscriber<Item> { tally.add($0.weight) })
        return Values.workload(tally) { box.write(items[$0 & 15]) { $0 } }
      },
      scenario("value-map-\(kind)", "set \(noun) in an ObservableValue whose map has 1 closure") { backend, tally in
        let box = ObservableValue(items[0], backend: backend)
        box.map { $0.weight }.events.subscribe { tally.add($0) }.detach()
        return Values.workload(tally) { box.value = items[$0 & 15] }
      } byHand: { tally in
        let box = HandWrittenLock.Box(items[0], Subscriber<Int> { tally.add($0) })
        return Values.workload(tally) { box.write(items[$0 & 15]) { $0.weight } }
      },
      scenario("dictionary-\(kind)", "write \(noun) under 1 of 1k long String keys, each with 1 closure") {
        backend, tally in
        let dictionary = ObservableDictionary(contents, backend: backend)
        for key in keys { dictionary.events(key: key).subscribe { tally.add($0?.weight ?? 0) }.detach() }
        return Values.workload(tally) { dictionary[keys[keyed.key(for: $0)]] = items[$0 & 15] }
      } byHand: { tally in
        let store = HandWrittenLock.KeyedStore(contents)
        for key in keys { store.add(Subscriber { tally.add($0?.weight ?? 0) }, at: key) }
        return Values.workload(tally) { store.write(items[$0 & 15], at: keys[keyed.key(for: $0)]) }
      },
    ]
  }

  private static func scenario(
    _ name: String, _ summary: String, calls: Int = 1, library: @escaping (Backend, Tally) -> Workload,
    byHand: @escaping (Tally) -> Workload
  ) -> Scenario {
    Scenario(
      name: name, summary: summary, expectedSum: { calls * ($0 & 15 + 1) },
      library: { backend, _, _ in library(backend, Tally()) }, baselines: [.lock: { _, _ in byHand(Tally()) }])
  }
}
