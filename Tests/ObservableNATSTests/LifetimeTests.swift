#if NATS && os(Linux)
  import Foundation
  import Observable

  import TestSupport
  import Testing

  @testable import ObservableNATS

  extension Bridge {
    struct LifetimeTests {
      @Test func connectingThrowsTheCauseAndTriesEachServer() async throws {
        let (dead, frozen, live) = (try Server(), try Server(), try Server())
        dead.stop()
        frozen.freeze()
        #expect(await refusal { try await dead.connect() }?.kind == .unreachable)
        #expect(await refusal { try await frozen.connect { $0.timeout = .milliseconds(100) } }?.kind == .timedOut)
        let cancelled = Task { try await frozen.connect() }
        cancelled.cancel()
        await #expect(throws: CancellationError.self) { try await cancelled.value }
        try await NATSConnection.connect(to: [dead.url, live.url], options: .patient()).flush()
        frozen.thaw()
        #expect(await soon { frozen.clients.isEmpty }, "a connection that comes too late is closed")
        extendLifetime(live)
      }

      @Test func badArgumentsAreRefusedByName() async throws {
        let server = try Server()
        let address = "127.0.0.1:\(server.port)"
        for bad in [
          "http://\(address)", "127.0.0.1:\(server.port + 65536)", "\(address),\(address)", "a\"b@\(address)",
          address + "\n",
        ] {
          let error = await refusal { try await NATSConnection.connect(to: [server.url, bad]) }
          #expect(error?.description.hasPrefix("Server 2 ") == true)
        }
        #expect(throws: NATSError.self) { try NATSOptions().validate(servers: []) }
        #expect(throws: NATSError.self) { try NATSOptions().validate(servers: [""]) }
        let changes: [String: (inout NATSOptions) -> Void] = [
          "timeout": { $0.timeout = .zero }, "pingInterval": { $0.pingInterval = .seconds(Int.max) },
          "sendBufferSize": { $0.sendBufferSize = -1 }, "receiveBufferSize": { $0.receiveBufferSize = 0 },
          "password": { $0.user = "ann" }, "caFile": { $0.caFile = "" },
          "keyFile": { $0.certificateFile = "/dev/null" }, "name": { $0.name = String(repeating: "n", count: 257) },
          "credentialsFile": { $0.credentialsFile = "" },
        ]
        let files: [(WritableKeyPath<NATSOptions, String?>, path: String)] = [
          (\.caFile, "/"), (\.credentialsFile, "/no/creds"), (\.certificateFile, "/no/certificate"),
          (\.keyFile, "/no/key"),
        ]
        for (option, path) in files {
          let error = await refusal { try await server.connect { $0[keyPath: option] = path } }
          #expect(error?.description.contains("\"\(path)\" is not a file") == true)
        }
        for (name, change) in changes {
          #expect(await refusal { try await server.connect(change) }?.description.contains(name) == true)
        }
      }

      @Test func closingFlushesHandsOverWhatArrivedAndEnds() async throws {
        let pair = try await Pair()
        let (numbers, states) = (try pair.here.numbers, pair.here.state.events.log())
        let (log, stream) = (try pair.there.numbers.events(key: "a").log(), numbers.events(key: "b").values())
        let problems = pair.here.problems.log()
        try await pair.there.flush()
        for value in 0..<10_000 { try numbers.send(value, key: "a") }
        await withDiscardingTaskGroup { [here = pair.here] group in
          for _ in 0..<3 { group.addTask { await here.close() } }
        }
        await pair.there.close()
        #expect(log.value == Array(0..<10_000))
        #expect(try await stream.next(timeout: .zero) == nil)
        #expect(states.value == [.connected, .closed])
        #expect(problems.value.isEmpty)
        #expect(await refusal { try numbers.send(0, key: "a") }?.kind == .closed)
        #expect(await refusal { try await pair.here.flush() }?.kind == .closed)
        #expect(await soon { pair.server.clients.isEmpty })
      }

      @Test func aLoopOverTheStateEndsAfterClosed() async throws {
        let server = try Server()
        let connection = try await server.connect()
        let early = connection.state.events.values()
        await connection.close()
        let late = connection.state.events.values()
        for state in [.connected, .closed, nil] as [NATSConnection.State?] {
          #expect(try await early.next(timeout: .seconds(30)) == state)
          if state != .connected { #expect(try await late.next(timeout: .seconds(30)) == state) }
        }
        extendLifetime((server, connection))
      }

      @Test func closingDoesNotWaitForEverForAStalledHandler() async throws {
        let (pair, gate) = (try await Pair { $0.timeout = .seconds(2) }, Gate())
        try pair.there.numbers.events.subscribe { _ in gate.pass() }.detach()
        try await pair.there.flush()
        let problems = pair.there.problems.log()
        for value in 0..<10 { try pair.here.numbers.send(value, key: "a") }
        try await pair.here.flush()
        gate.waitForArrival()
        await pair.there.close()
        #expect(problems.droppedCount == 9)
        #expect(pair.there.state.value == .closed)
        gate.open()
      }

      @Test(arguments: [false, true])
      func closingWaitsForMailboxes(isCancelled: Bool) async throws {
        let (server, owner, latch, log) = (try Server(), Owner(), TaskGate(), Log<Int>())
        let connection = try await server.connect()
        try connection.numbers.events(key: "a").subscribe(on: owner) {
          await latch.pass()
          log.add($1)
        }
        for value in 0..<5000 { try connection.numbers.send(value, key: "a") }
        try await connection.flush()
        let closing = Task {
          await connection.close()
          return log.value.count
        }
        if isCancelled { closing.cancel() }
        #expect(await soon { server.clients == [[]] }, "it takes nothing new")
        latch.open()
        #expect(await closing.value == 5000)
        extendLifetime((server, owner))
      }

      @Test func closingWaitsForAMailboxOfItsState() async throws {
        let (server, owner, latch, log) = (try Server(), Owner(), TaskGate(), Log<NATSConnection.State>())
        let connection = try await server.connect()
        connection.state.events.subscribe(on: owner) {
          await latch.pass()
          log.add($1)
        }
        let closing = Task {
          await connection.close()
          return log.value
        }
        for await _ in connection.problems.values() {}
        latch.open()
        #expect(await closing.value == [.connected, .closed])
        extendLifetime((server, owner))
      }

      @Test func closingWaitsNeitherForItsCallerNorForEverForAMailbox() async throws {
        let (server, owner, latch, isClosed) = (try Server(), Owner(), TaskGate(), Locked(false))
        let (first, second) = (
          try await server.connect { $0.timeout = .seconds(3600) },
          try await server.connect { $0.timeout = .seconds(1) }
        )
        try first.numbers.events(key: "a").subscribe(on: owner) { _, _ in
          await first.close()
          isClosed.value = true
        }
        try second.numbers.events(key: "b").subscribe(on: owner) { _, _ in await latch.pass() }
        try second.numbers.send(1, key: "b")
        try first.numbers.send(1, key: "a")
        #expect(await soon { isClosed.value })
        await second.close()
        latch.open()
        extendLifetime((server, owner))
      }

      @Test func eventsKeepTheConnectionOpenAndASubscriptionDoesNot() async throws {
        let server = try Server()
        var events: Events<Int>? = try await server.connect().numbers.events(key: "a")
        let stream = events!.values()
        try #require(await soon { server.clients == [["n.a"]] })
        // The sender is released at once, and still flushes.
        try await server.connect().numbers.send(1, key: "a")
        #expect(try await stream.next(timeout: .seconds(30)) == 1)
        extendLifetime(events)
        events = nil
        #expect(try await stream.next(timeout: .seconds(30)) == nil)
        #expect(await soon { server.clients.isEmpty })
      }

      @Test func connectionsThatEndUnderAFloodLeaveNothingBehind() async throws {
        // In a process of its own, where nothing else makes threads or sockets.
        try await expectNoLeaksInChildren {
          await #expect(processExitsWith: .success) {
            let (pair, census, isDone) = (try await Pair(), Census(), Locked(false))
            let numbers = try pair.here.numbers
            let flood = Worker { while !isDone.value { try? numbers.send(1, key: "a") } }
            let (threads, files) = (countInProcess("task"), countInProcess("fd"))
            var sessions: [() -> Bool] = []
            for round in 0..<40 {
              let (connection, heard) = (try await pair.server.connect(), Locked(0))
              try connection.numbers.events(key: "a").subscribe(census.handler { _ in heard.increment() }).detach()
              sessions.append { [weak session = connection.session] in session == nil }
              try #require(await soon { heard.value > 0 })
              if round.isMultiple(of: 2) { await connection.close() }
            }
            isDone.value = true
            flood.join()
            #expect(await soon { census.alive == 0 && sessions.allSatisfy { $0() } && pair.server.clients.count == 2 })
            // Dispatch keeps a few descriptors and idle threads of its own.
            #expect(await soon { countInProcess("fd") <= files + 4 && countInProcess("task") <= threads + 10 })
          }
        }
      }
    }
  }
#endif
