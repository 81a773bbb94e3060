// A price service. It lists 10,000 symbols and feeds only those in demand. A slow client gets the latest prices, an audit
// loses none, and the shutdown waits for both.
import Observable

typealias Quote = (key: String, value: Int)

actor Market {
  private let emitter: KeyedEmitter<String, Int> = KeyedEmitter()
  private var wanted: Set<String> = []
  private var feed: Task<Void, Never>?
  private(set) var prices: [String: Int]
  private(set) var publishedCount: Int = 0

  init(symbols: [String]) {
    prices = Dictionary(uniqueKeysWithValues: symbols.map { ($0, 100) })
    emitter.demand.subscribe(on: self) { market, change in market.want(change.key, change.isObserved) }
  }

  // Clients get events, so they cannot send.
  nonisolated func quotes(for symbols: [String]) -> Events<Quote> { emitter.events(keys: symbols) }

  /// Whatever is published. Listening to it creates no demand.
  nonisolated var allQuotes: Events<Quote> { emitter.events }

  private func want(_ symbol: String, _ isWanted: Bool) {
    if isWanted, prices[symbol] != nil { wanted.insert(symbol) } else { wanted.remove(symbol) }
    if feed == nil, !wanted.isEmpty { feed = Task { await run() } }
  }

  private func run() async {
    while !wanted.isEmpty {
      for symbol in wanted where wanted.contains(symbol) {
        prices[symbol]! += 1
        publishedCount += 1
        await emitter.sendWithBackpressure(prices[symbol]!, key: symbol)
      }
      try? await Task.sleep(for: .milliseconds(1))
    }
    feed = nil
  }

  /// Stops the feed first, so that all it has published is sent. Then the handlers get the rest.
  func close() async {
    emitter.unsubscribe(self)
    wanted = []
    await feed?.value
    await emitter.finishAndWait()
  }
}

actor Audit {
  private(set) var count: Int = 0

  /// A full mailbox holds the feed back, so this bound drops nothing.
  init(_ quotes: Events<Quote>) {
    quotes.subscribe(on: self, bufferingPolicy: .bufferingOldest(256)) { audit, _ in audit.count += 1 }
  }
}

/// Draws a quote now and then. Meanwhile, each symbol's newer price replaces its older one.
func slowClient(_ stream: ObserverStream<Quote>) async -> [String: Int] {
  var screen: [String: Int] = [:]
  for await (symbol, price) in stream {
    screen[symbol] = price
    try? await Task.sleep(for: .milliseconds(1))
  }
  return screen
}

let symbols: [String] = (0..<10_000).map { "S\($0)" }
let market: Market = Market(symbols: symbols)
let audit: Audit = Audit(market.allQuotes)
let watched: [String] = Array(symbols.prefix(200))
let stream: ObserverStream<Quote> = market.quotes(for: watched).values(latestBy: { $0.key })
let client: Task<[String: Int], Never> = Task { [stream] in await slowClient(stream) }

while await audit.count < 20_000 { try await Task.sleep(for: .milliseconds(10)) }
await market.close()

let moved: [String: Int] = await market.prices.filter { $0.value != 100 }
print(moved.count, "of", symbols.count, "symbols were fed")
print("the client skipped some:", stream.droppedCount > 0, "and ends on the latest:", await client.value == moved)
print("the audit has them all:", await audit.count == market.publishedCount)
// Prints "200 of 10000 symbols were fed"
// Prints "the client skipped some: true and ends on the latest: true"
// Prints "the audit has them all: true"
