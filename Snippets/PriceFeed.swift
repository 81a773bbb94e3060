// A price service. It lists 10,000 symbols and feeds only those in demand. A slow client gets merged changes, a late one
// starts with the prices as they are, an audit misses none, and the shutdown waits for it.
import Observable

typealias Prices = ReadOnlyDictionary<String, Int>

actor Market {
  private let book: ObservableDictionary<String, Int>
  private var feeds: [String: Task<Void, Never>] = [:]
  private(set) var tickCount: Int = 0

  init(symbols: [String]) {
    book = ObservableDictionary(Dictionary(uniqueKeysWithValues: symbols.map { ($0, 100) }))
    book.demand.subscribe(on: self) { market, change in market.want(change.key, change.isObserved) }
  }

  /// Clients can read and follow it, but not write.
  nonisolated var prices: Prices { book.readOnly }

  private func want(_ symbol: String, _ isWanted: Bool) {
    feeds.removeValue(forKey: symbol)?.cancel()
    guard isWanted, book[symbol] != nil else { return }
    feeds[symbol] = Task {
      // The pause stands for an exchange's next tick.
      while (try? await Task.sleep(for: .milliseconds(1))) != nil, !Task.isCancelled {
        book.modify { $0[symbol, default: 0] += 1 }
        tickCount += 1
      }
    }
  }

  /// Stops the feeds first. Then the handlers get the rest, and the streams end.
  func close() async {
    book.unsubscribe(self)
    for symbol in feeds.keys { want(symbol, false) }
    await book.finishAndWait()
  }
}

actor Audit {
  private(set) var count: Int = 0

  /// Listening to every key creates no demand. The prices that it starts with have no old value.
  init(_ prices: Prices) {
    prices.changes.subscribe(on: self) { audit, changes in audit.count += changes.count { $0.oldValue != nil } }
  }
}

/// Draws now and then. What changes meanwhile comes as one element.
func slowClient(_ stream: ObserverStream<DictionaryChanges<String, Int>>) async -> [String: Int] {
  var screen: [String: Int] = [:]
  for await changes in stream {
    changes.apply(to: &screen)
    try? await Task.sleep(for: .milliseconds(20))
  }
  return screen
}

let symbols: [String] = (0..<10_000).map { "S\($0)" }
let market: Market = Market(symbols: symbols)
let audit: Audit = Audit(market.prices)
let watched: [String] = Array(symbols.prefix(20))
let slow: Task<[String: Int], Never> = Task { [stream = market.prices.mergedChanges(keys: watched)] in
  await slowClient(stream)
}

for symbol in watched {
  for await price in market.prices.events(key: symbol).values() where price ?? 0 >= 150 { break }
}
let late: DictionaryChanges<String, Int>? = await market.prices.mergedChanges(keys: watched).first { @Sendable _ in true
}
print("a late client has its list at once:", late?.count == 20 && late?.allSatisfy { $0.newValue ?? 0 >= 150 } == true)
await market.close()

let moved: [String: Int] = market.prices.snapshot.filter { $0.value != 100 }
print(moved.count, "of", symbols.count, "symbols were fed")
print("the slow client ends on the latest:", await slow.value == moved)
print("the audit has every tick:", await audit.count == market.tickCount)
// Prints "a late client has its list at once: true"
// Prints "20 of 10000 symbols were fed"
// Prints "the slow client ends on the latest: true"
// Prints "the audit has every tick: true"
