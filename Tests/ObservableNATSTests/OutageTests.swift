#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    struct OutageTests {
      /// Promise: Delivery.
      @Test func sendsAndSubscriptionsResumeAfterEachRestart() async throws {
        let pair = try await Pair()
        let (states, early) = (pair.there.state.events.log(), try pair.there.numbers.events(key: "early").log())
        let gone = try pair.there.numbers.events(key: "gone").subscribe { _ in }
        try await pair.there.flush()
        try await pair.stopServer()
        let late = try pair.there.numbers.events(key: "late").log()
        gone.cancel()
        for round in 0..<3 {
          if round > 0 { try await pair.stopServer() }
          try pair.server.start()
          try await pair.there.flush()
          #expect(pair.server.clients.joined().sorted() == ["n.early", "n.late"])
          for key in ["early", "late"] { try pair.here.numbers.send(round, key: key) }
          try await pair.here.catchUp(pair.there)
        }
        #expect([early.value, late.value] == [[0, 1, 2], [0, 1, 2]])
        #expect(await soon { states.value == (0..<7).map { $0.isMultiple(of: 2) ? .connected : .reconnecting } })
      }

      /// Promise: Failures.
      @Test func aFullOfflineBufferRefusesAndWhatItTookArrivesInOrder() async throws {
        let server = try Server()
        let sender = try await server.connect { $0.sendBufferSize = 100 * (128 + "n.a1000".utf8.count) }
        let (numbers, local) = (try sender.numbers, try sender.numbers.events(key: "a").log())
        server.stop()
        try #require(await sender.reaches(.reconnecting))
        for value in 1000..<1100 { try numbers.send(value, key: "a") }
        for _ in 0..<1000 { #expect(await refusal { try numbers.send(2000, key: "a") }?.kind == .bufferFull) }
        #expect(local.value == Array(1000..<1100))

        // The server allows too few subscriptions for the sender, until a listener is there.
        let surplus = numbers.events(keys: ["b", "c"]).subscribe { _ in }
        try server.start("max_subscriptions: 2")
        let listener = try await server.connect()
        let remote = try listener.numbers.events(key: "a").log()
        try await listener.flush()
        surplus.cancel()
        try await sender.flush()
        try numbers.send(1100, key: "a")
        try await sender.catchUp(listener)
        #expect(remote.value == Array(1000...1100))
        extendLifetime(server)
      }

      /// Promise: Delivery.
      @Test func aClusterLosesAServerInMidStream() async throws {
        let servers = try await Server.cluster(of: 3)
        let (sender, near, far) = (
          try await servers[0].connect(), try await servers[0].connect(), try await servers[2].connect()
        )
        let logs = try [near, far].map { try $0.numbers.events.map(\.value).log() }
        for connection in [near, far] { try await connection.flush() }
        try #require(await soon { servers[0].routes("n.*") })
        let (numbers, isDone, sent) = (try sender.numbers, Locked(false), Locked(0))
        let stream = Worker {
          while !isDone.value {
            if (try? numbers.send(sent.value, key: "\(sent.value % 3)")) != nil { sent.increment() }
          }
        }
        #expect(await soon { logs.allSatisfy { $0.value.count >= 1000 } })
        servers[0].stop()
        let before = sent.value
        #expect(await soon { logs.allSatisfy { $0.value.last ?? 0 > before } })
        isDone.value = true
        stream.join()
        #expect(await soon { logs.allSatisfy { $0.value.last == sent.value - 1 } })
        for log in logs.map(\.value) {
          #expect(log.starts(with: 0..<1000))
          #expect(Set(log).count == log.count, "at most once")
        }
        extendLifetime((servers, near, far))
      }

      @Test func aFrozenServerHoldsUpNoCall() async throws {
        let server = try Server()
        let connection = try await server.connect { ($0.timeout, $0.sendBufferSize) = (.seconds(2), 1 << 20) }
        let (bytes, problems) = (try connection.bytes, connection.problems.log())
        server.freeze()
        var error: NATSError?
        for _ in 0..<2000 where error == nil {
          error = await refusal { try bytes.send(Data(count: 100_000), key: "a") }
        }
        #expect(error?.kind == .bufferFull)
        bytes.events(key: "a").subscribe { _ in }.cancel()
        #expect(await refusal { try await connection.flush() } != nil)
        #expect(await connection.reaches(.reconnecting))
        await connection.close()
        #expect(connection.state.value == .closed)
        #expect(problems.value.last?.description.hasSuffix("messages unsent") == true)
      }

      @Test func aSilentServerIsNoticedAndUsedAgain() async throws {
        let pair = try await Pair { $0.pingInterval = .milliseconds(200) }
        pair.server.freeze()
        #expect(await pair.here.reaches(.reconnecting))
        pair.server.thaw()
        try await pair.here.catchUp(pair.there)
      }

      @Test(arguments: [false, true])
      func aFlushOutlivesItsServerUnlessValuesMayBeLost(sends: Bool) async throws {
        let server = try Server()
        let connection = try await server.connect()
        server.freeze()
        if sends { try connection.numbers.send(1, key: "a") }
        let sent = sends ? "PUB n.a 1\r\n1\r\nPING\r\n".utf8.count : 0
        #expect(await soon { server.unreadBytes == [sent] })
        let flush = Task { await refusal { try await connection.flush() } }
        #expect(await soon { server.unreadBytes == [sent + "PING\r\n".utf8.count] })
        server.stop()
        try server.start()
        #expect(await flush.value?.kind == (sends ? .unreachable : nil))
        extendLifetime(server)
      }

      /// Promise: Connections.
      @Test func eachFailedRoundIsAProblem() async throws {
        let pair = try await Pair()
        let problems = pair.here.problems.log()
        try await pair.stopServer()
        #expect(await soon { problems.value.count { $0.description.hasPrefix("Reconnecting failed") } >= 3 })
        #expect(problems.value.allSatisfy { $0.kind == .unreachable })
      }

      @Test func aServerInLameDuckModeIsLeftForOneThatItTellsOf() async throws {
        let servers = try await Server.cluster(
          of: 2, "lame_duck_grace_period: 100s, lame_duck_duration: 200s, authorization { token: secret }")
        let connection = try await NATSConnection.connect(
          to: ["secret@127.0.0.1:\(servers[0].port)"], options: .patient())
        let (log, problems) = (try connection.numbers.events(key: "a").log(), connection.problems.log())
        try await connection.flush()
        servers[0].enterLameDuckMode()
        #expect(await soon { servers[0].clients.isEmpty && servers[1].clients == [["n.a"]] })
        let other = try await servers[1].connect { $0.token = "secret" }
        try other.numbers.send(1, key: "a")
        try await other.catchUp(connection)
        #expect(log.value == [1])
        #expect(problems.value.isEmpty)
        extendLifetime(servers)
      }

      @Test func aServerInLameDuckModeIsUsedUntilAnotherAnswers() async throws {
        let (old, new) = (try Server("lame_duck_grace_period: 100s, lame_duck_duration: 200s"), try Server())
        new.stop()
        let connection = try await NATSConnection.connect(to: [old.url, new.url], options: .patient())
        let (other, problems) = (try await old.connect(), connection.problems.log())
        old.enterLameDuckMode()
        #expect(await soon { problems.value.count >= 2 })
        try await connection.catchUp(other)
        try new.start()
        #expect(await soon { old.clients.count == 1 && new.clients.count == 1 })
        extendLifetime((connection, other))
      }

      @Test func flushThrowsWithoutAServerAndWhenCancelled() async throws {
        let server = try Server()
        let (hasty, patient) = (try await server.connect { $0.timeout = .seconds(1) }, try await server.connect())
        server.stop()
        for connection in [hasty, patient] { try #require(await connection.reaches(.reconnecting)) }
        #expect(await refusal { try await hasty.flush() }?.kind == .timedOut)
        let (cancelled, abandoned) = (
          Task { try await patient.flush() }, Task { await refusal { try await patient.flush() } }
        )
        cancelled.cancel()
        await #expect(throws: CancellationError.self) { try await cancelled.value }
        await patient.close()
        #expect(await abandoned.value?.kind == .closed)
      }

      /// Promise: Failures.
      @Test func aFloodOnAStalledHandlerIsBoundedCountedAndHoldsUpNobodyElse() async throws {
        let pair = try await Pair { $0.receiveBufferSize = 100_000 }
        let (gate, problems, numbers) = (Gate(), pair.there.problems.log(), try pair.here.numbers)
        try pair.there.numbers.events(key: "stall").subscribe { _ in gate.pass() }.detach()
        let log = try pair.there.numbers.events(keys: (0..<100).map(String.init)).map(\.value).log()
        try await pair.there.flush()
        try numbers.send(0, key: "stall")
        gate.waitForArrival()
        for value in 0..<20_000 { try numbers.send(value, key: "\(value % 100)") }
        try await pair.here.flush()
        try await pair.there.flush()
        try await pair.there.catchUp(pair.here)
        #expect(await soon { problems.droppedCount > 0 })
        gate.open()
        #expect(await soon { log.value.count + problems.droppedCount == 20_000 })
        #expect((700...800).contains(log.value.count))
        #expect(log.value == Array(0..<log.value.count))
        #expect(problems.value.allSatisfy { $0.kind == .slowConsumer })
        try await pair.here.catchUp(pair.there)
      }
    }
  }
#endif
