#if NATS && os(Linux)
  import Foundation
  import Observable
  import TestSupport
  import Testing

  @testable import ObservableNATS

  extension Bridge {
    struct MemoryTests {
      enum Receiver: CaseIterable { case actor, queue, stream }

      @Test(arguments: Receiver.allCases)
      func whatWaitsWithoutAPolicyIsBoundedCountedOnceAndGivenBack(receiver: Receiver) async throws {
        let (pair, owner, gate, queue) = (
          try await Pair { $0.receiveBufferSize = 100_000 }, Owner(), TaskGate(), HeldQueue()
        )
        let (events, problems, heard) = (try pair.here.bytes.events(key: "a"), pair.here.problems.log(), Locked(0))
        events.subscribe { _ in heard.increment() }.detach()
        let stranger = pair.server.stranger()
        // The second round finds the room that the cancels have given back.
        for round in 1...2 {
          let streams = (0..<(receiver == .stream ? 20 : 0)).map { _ in events.values() }
          let tokens = (0..<(receiver == .stream ? 0 : 20)).map { _ in
            receiver == .actor
              ? events.subscribe(on: owner) { _, _ in await gate.pass() }
              : events.subscribe(delivery: .queue(queue.queue)) { _ in }
          }
          try await pair.here.flush()
          for count in 1...30 {
            stranger.exchange("PUB b.a 10000\r\n\(String(repeating: "x", count: 10_000))\r\n")
            try #require(await soon { count > 12 || heard.value + problems.droppedCount == 30 * (round - 1) + count })
          }
          #expect(await soon { heard.value + problems.droppedCount == 30 * round })
          #expect((streams.map(\.pendingCount) + tokens.map(\.pendingCount)).allSatisfy { (9...11).contains($0) })
          for token in tokens { token.cancel() }
        }
        gate.open()
        queue.drain()
        extendLifetime(owner)
      }

      @Test func aNamedPolicyAndAReaderThatKeepsUpUseNoRoom() async throws {
        let pair = try await Pair { $0.receiveBufferSize = 1000 }
        let events = try pair.here.numbers.events(key: "a")
        let (unread, read) = (events.values(bufferingPolicy: .unbounded), events.values())
        let other = try pair.here.numbers.events(key: "b").values()
        try await pair.here.flush()
        try pair.there.numbers.send(0, key: "b")
        for value in 0..<200 {
          try pair.there.numbers.send(value, key: "a")
          try #require(await soon { read.pendingCount == 1 })
          #expect(try await read.next(timeout: .zero) == value)
        }
        #expect(unread.pendingCount == 200 && other.pendingCount == 1)
      }

      @Test(arguments: [true, false])
      func aDictionaryStopsForHandlersThatAreFarBehindAndThenCatchesUp(isImmediate: Bool) async throws {
        let (server, gate, queue, last) = (try Server(Server.jetStream), Gate(), HeldQueue(), Locked<Int?>(nil))
        let connection = try await server.connect {
          ($0.receiveBufferSize, $0.pingInterval) = (100_000, .seconds(3600))
        }
        let (bare, stock, problems) = (
          try BareBucket(at: server), try await connection.stock, connection.problems.log()
        )
        let calls = Locked(0)
        let token = stock.contents.events(key: "a").subscribe(delivery: isImmediate ? .immediate : .queue(queue.queue))
        {
          if isImmediate, $0 == 0 { gate.pass() }
          calls.increment()
          last.value = $0
        }
        for value in 0..<200 {
          try bare.put("\(value)" + String(repeating: " ", count: 10_000), key: "a")
          if isImmediate, value == 0 { gate.waitForArrival() }
        }
        #expect(await soon { !stock.isCurrent.value && problems.droppedCount > 0 && server.consumerCount == 0 })
        gate.open()
        #expect(
          await soon {
            queue.drain()
            return stock.isCurrent.value && last.value == 199
          })
        #expect(calls.value <= 15)
        extendLifetime(token)
      }

      @Test func oldMarkersAreForgottenAndALostKeyIsStillFound() {
        var (scan, revision) = (BucketScan(), UInt64(0))
        func write(_ key: String, _ payload: Data?) {
          revision += 1
          _ = scan.add(BucketScan.Record(revision: revision, payload: payload), subject: key)
        }
        func status(keys: Int) -> Bucket.Status {
          Bucket.Status(
            created: "", lifetime: .zero, firstRevision: 1, lastRevision: revision, entryCount: keys, keyCount: keys)
        }
        write("live", Data())
        for key in 0..<10_000 { write("\(key)", nil) }
        #expect(scan.shortfall(from: status(keys: 10_001)) == 0 && scan.shortfall(from: status(keys: 10_002)) == 1)
        scan.complete(by: status(keys: 10_001), surplus: 0)
        // Half of these were removed before.
        for key in 5000..<15_000 { for payload in [Data(), nil] { write("\(key)", payload) } }
        #expect(scan.entries.count <= 2049)
        #expect(
          [15_001, 15_001, 15_000].map { scan.differs(from: status(keys: $0), isQuiet: true) } == [false, false, true])
      }

      @Test func keysComeBackAfterTheirMarkersAreForgottenWithoutANewScan() async throws {
        let server = try Server(Server.jetStream)
        let stock = try await server.connect { $0.pingInterval = .seconds(1) }.stock
        let (currency, stranger) = (stock.isCurrent.events.log(), server.stranger())
        stranger.exchange("SUB $JS.API.STREAM.INFO.* 1\r\n")
        for _ in 0..<2 {
          try await withThrowingDiscardingTaskGroup { group in
            for first in 0..<50 {
              group.addTask {
                for key in stride(from: first, to: 2500, by: 50) {
                  try await stock.set(1, key: "\(key)")
                  try await stock.remove(key: "\(key)")
                }
              }
            }
          }
          stranger.exchange()
          for _ in 0..<3 { _ = stranger.read(through: "KV_stock") }
        }
        #expect(currency.value == [true] && stock.contents.isEmpty)
      }

      @Test func largeBucketsAreReadOneAtATime() async throws {
        let server = try Server(Server.jetStream)
        let relay = try Relay(to: server.port)
        let connection = try await NATSConnection.connect(to: [relay.url], options: .patient())
        let stock = try await connection.stock
        let bare = try BareBucket(at: server, making: nil)
        for key in 0..<30 { try bare.put("1" + String(repeating: " ", count: 100_000), key: "\(key)") }
        var stocks = [stock]
        for _ in 0..<7 { stocks.append(try await connection.stock) }
        let (stranger, currency) = (server.stranger(), stocks.map { $0.isCurrent.events.log() })
        stranger.exchange("SUB _INBOX.*.watch.* 1\r\n")
        relay.cut()
        #expect(await soon { currency.allSatisfy { $0.value == [true, false, true] } })
        // Each entry's reply subject names its watch.
        var heard = Data()
        stranger.write("PING\r\n")
        while heard.suffix(6) != Data("PONG\r\n".utf8), stranger.becomesReadable() { heard += stranger.availableData }
        var (watches, rest): ([Data], _) = ([], heard[...])
        while let found = rest.range(of: Data("$JS.ACK.KV_stock.".utf8)) {
          rest = rest[found.upperBound...]
          watches.append(rest.prefix(8))
        }
        #expect(watches.count == 240 && zip(watches, watches.dropFirst()).count(where: !=) == 7)
      }
    }
  }
#endif
