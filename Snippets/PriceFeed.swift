// A price feed whose stream an actor consumes, and which shuts down without losing a price.
import Observable

actor Portfolio {
  private(set) var prices: [String: Int] = [:]

  func follow(_ stream: ObserverStream<(key: String, value: Int)>) async {
    for await (symbol, price) in stream { prices[symbol] = price }
  }
}

let feed: KeyedEmitter<String, Int> = KeyedEmitter()
let portfolio: Portfolio = Portfolio()

// The stream is subscribed from here on, so it does not matter which task starts first.
let stream: ObserverStream<(key: String, value: Int)> = feed.values(keys: ["tea", "cocoa"])

await withDiscardingTaskGroup { [feed, portfolio, stream] group in
  group.addTask { await portfolio.follow(stream) }
  group.addTask {
    for price in 1...100 {
      for symbol in ["tea", "coffee", "cocoa"] { feed.send(price, key: symbol) }
    }
    feed.finish()
  }
}

for (symbol, price) in await portfolio.prices.sorted(by: <) { print(symbol, price) }
print(stream.droppedCount, "dropped")
// Prints "cocoa 100"
// Prints "tea 100"
// Prints "0 dropped"
