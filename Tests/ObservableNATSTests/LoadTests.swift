#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    /// Promise: Connections.
    struct LoadTests {
      /// Each cancellation races with the reading of the last message, which is large so that this takes long.
      @Test func aKeyCanBeCancelledWhileALargeValueIsRead() async throws {
        let server = try Server("max_payload: 8MB")
        let (connection, stranger) = (try await server.connect(), server.stranger())
        let (bytes, problems) = (try connection.bytes, connection.problems.log())
        let large = Data("PUB b.a 4000000\r\n".utf8) + Data(count: 4_000_000) + Data("\r\n".utf8)
        for round in 0..<150 {
          let token = bytes.events(key: "a").subscribe { _ in }
          try await connection.flush()
          stranger.write(large)
          stranger.exchange()
          for _ in 0..<round % 15 * 100 { sched_yield() }
          token.cancel()
          // These take the memory of the one that has ended.
          let others = bytes.events(keys: (0..<20).map { "\($0)" }).subscribe { _ in }
          try await connection.flush()
          others.cancel()
        }
        try await server.connect().catchUp(connection)
        #expect(problems.value.isEmpty)
      }

      @Test func aPeerThatReadsNothingIsStillHeard() async throws {
        let (connection, peer) = try await Impostor().connect { $0.timeout = .seconds(3600) }
        let bytes = try connection.bytes
        let sizes = bytes.events(key: "in").map(\.count).values()
        #expect(peer.read(through: " 1\r\n").contains("SUB b.in"))
        for _ in 0..<2 { while (try? bytes.send(Data(count: 1000), key: "out")) != nil {} }
        peer.write("PING\r\nMSG b.in 1 2\r\nhi\r\n")
        #expect(try await sizes.next(timeout: .seconds(30)) == 2)
        try peer.close()
      }

      @Test func twoPeersThatBothSendHardLoseNothing() async throws {
        let pair = try await Pair { $0.receiveBufferSize = 1 << 30 }
        let (connections, total) = ([pair.here, pair.there], 1000)
        let (emitters, problems) = (try connections.map { try $0.bytes }, connections.map { $0.problems.log() })
        let logs = (0...1).map { emitters[$0].events(key: "\($0)").map(\.count).log() }
        for connection in connections { try await connection.flush() }
        onThreads(2) { side in
          let value = Data(count: 200_000)
          for _ in 0..<total { #expect(eventually { (try? emitters[side].send(value, key: "\(1 - side)")) != nil }) }
        }
        for connection in connections { try await connection.flush() }
        #expect(await soon { logs.allSatisfy { $0.value.count == total } })
        #expect(problems.allSatisfy { $0.value.isEmpty })
        extendLifetime(pair)
      }

      /// With a handler on the C client's delivery thread that blocks, all messages wait in the C client.
      @Test(arguments: [(count: 100_000, size: 0, fit: true), (count: 80, size: 1 << 20, fit: false)])
      func whatWaitsInTheCClientIsBoundedAndCounted(count: Int, size: Int, fit: Bool) async throws {
        let (pair, gate, heard) = (try await Pair(), Gate(), Locked(0))
        let problems = pair.there.problems.log()
        try pair.there.bytes.events(key: "a").subscribe { _ in heard.increment() }.detach()
        try await pair.there.flush()
        let (stranger, held) = (pair.server.stranger(), try HeldDelivery(at: pair.server, by: gate))
        let message = "PUB b.a \(size)\r\n\(String(repeating: "x", count: size))\r\n"
        for _ in 0..<10 {
          stranger.exchange(String(repeating: message, count: count / 10))
          try await pair.there.flush()
        }
        gate.open()
        #expect(await soon { heard.value + problems.droppedCount == count })
        #expect(fit ? heard.value == count : heard.value <= 64)
        extendLifetime((pair, held))
      }

      @Test func whatWaitsInTheCClientWhenTheServerIsLostIsCounted() async throws {
        let (pair, other, gate) = (try await Pair(Server.jetStream), try Server(), Gate())
        let (bytes, problems, stranger) = (try pair.there.bytes, pair.there.problems.log(), pair.server.stranger())
        let (heard, ended) = (bytes.events(key: "a").log(), bytes.events(key: "b").subscribe { _ in })
        // Neither JetStream's answers, nor what was handed over, nor what nobody wants any more is a drop.
        _ = try await pair.there.stock
        try await pair.there.flush()
        stranger.exchange("PUB b.a 0\r\n\r\n")
        #expect(await soon { heard.value.count == 1 })
        let held = try HeldDelivery(at: other, by: gate)
        stranger.exchange(String(repeating: "PUB b.a 0\r\n\r\nPUB b.b 0\r\n\r\n", count: 1000))
        ended.cancel()
        #expect(await soon { !pair.server.clients.joined().contains("b.b") })
        try await pair.there.flush()
        try await pair.stopServer()
        #expect(await soon { problems.droppedCount > 0 })
        gate.open()
        await pair.there.close()
        #expect(problems.droppedCount == 1000 && heard.value.count == 1)
        extendLifetime((other, held))
      }

      /// Until then, what came for it could be taken for dropped, and its memory is kept.
      @Test func theEndOfASubscriptionIsConfirmedUnasked() async throws {
        let (connection, peer) = try await Impostor().connect { $0.pingInterval = .seconds(3600) }
        let token = try connection.bytes.events(key: "a").subscribe { _ in }
        #expect(peer.read(through: " 1\r\n").contains("SUB b.a"))
        token.cancel()
        #expect(peer.read(through: "PING\r\n").wholeMatch(of: #/UNSUB 1\s+PING\s+/#) != nil)
        try peer.close()
        extendLifetime(connection)
      }

      @Test func payloadsThatAHandlerKeepsAreNotOverwritten() async throws {
        let pair = try await Pair()
        let log = try pair.there.bytes.events.map { $0.key + String(decoding: $0.value, as: UTF8.self) }.log()
        let kept = try pair.there.bytes.events(key: "a").log()
        try await pair.there.flush()
        let sent = (0..<1000).map { (key: $0 % 7 == 0 ? "b" : "a", text: String(repeating: "\($0)", count: 20)) }
        pair.server.stranger().exchange(sent.map { "PUB b.\($0) \($1.count)\r\n\($1)\r\n" }.joined())
        try await pair.here.catchUp(pair.there)
        #expect(log.value == sent.map { $0 + $1 })
        #expect(kept.value == sent.filter { $0.key == "a" }.map { Data($0.text.utf8) })
      }

      @Test func flushesOnAStalledServerTakeNoThreadFromTheQueues() async throws {
        try await expectNoLeaksInChildren {
          await #expect(processExitsWith: .success) {
            let server = try Server()
            var connections: [NATSConnection] = []
            for _ in 0..<100 { connections.append(try await server.connect()) }
            server.freeze()
            let threads = countInProcess("task")
            let flushes = connections.map { connection in Task { try await connection.flush() } }
            #expect(await soon { server.unreadBytes.count { $0 > 0 } == 100 })
            #expect(countInProcess("task") <= threads + 10)
            server.thaw()
            for flush in flushes { try await flush.value }
            for connection in connections { await connection.close() }
          }
        }
      }
    }
  }
#endif
