#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    /// Promise: Shared dictionaries.
    struct CurrencyTests {
      /// Nothing that is timed comes to a test's aid.
      private static func unhurried(_ options: inout NATSOptions) { options.pingInterval = .seconds(86_400) }

      enum Handler: CaseIterable { case emitter, contents, isCurrent }

      @Test(arguments: Handler.allCases)
      func anOutageShowsWhileAHandlerIsBusy(handler: Handler) async throws {
        let (server, gate) = (try Server(Server.jetStream), Gate())
        let connection = try await server.connect(Self.unhurried)
        let stock = try await connection.stock
        switch handler {
        case .emitter:
          try connection.numbers.events(key: "a").subscribe { _ in gate.pass() }.detach()
          try await connection.flush()
          server.stranger().exchange("PUB n.a 1\r\n1\r\n")
        case .contents:
          stock.contents.events(key: "a").subscribe { if $0 != nil { gate.pass() } }.detach()
          try server.insist("$KV.stock.a", "1")
        case .isCurrent:
          stock.isCurrent.events.dropFirst(2).prefix(1).subscribe { _ in gate.pass() }.detach()
          server.stop()
          try server.start(Server.jetStream)
        }
        gate.waitForArrival()
        if handler == .emitter { try await stock.set(1, key: "meanwhile") }
        server.stop()
        #expect(await soon { !stock.isCurrent.value })
        gate.open()
      }

      @Test func aCopyThatWaitsBehindItsHandlerIsNotCurrent() async throws {
        let (server, gate) = (try Server(Server.jetStream), Gate())
        let stock = try await server.connect { $0.pingInterval = .seconds(1) }.stock
        stock.contents.events(key: "a").subscribe { if $0 != nil { gate.pass() } }.detach()
        for key in ["a", "b"] { try server.insist("$KV.stock.\(key)", "1") }
        #expect(await soon { !stock.isCurrent.value })
        gate.open()
        #expect(await soon { stock.isCurrent.value && stock.contents.count == 2 })
      }

      @Test func aRollupAndASingleDeletionAreSeenAtOnce() async throws {
        let server = try Server(Server.jetStream)
        try server.make("stock")
        let stock = try await server.connect(Self.unhurried).stock
        for key in ["a", "b", "c"] { try await stock.set(1, key: key) }
        try server.insist("$JS.API.STREAM.MSG.DELETE.KV_stock", #"{"seq":2}"#)
        #expect(await soon { stock.isCurrent.value && stock.contents.keys == ["a", "c"] })
        try server.insist("$KV.stock.new", "2", header: "Nats-Rollup: all")
        #expect(await soon { stock.isCurrent.value && stock.contents.snapshot == ["new": 2] })
      }

      @Test func aMirrorShowsItsEntriesAndRefusesWrites() async throws {
        let server = try Server(Server.jetStream)
        let connection = try await server.connect()
        let stock = try await connection.stock
        try await stock.set(1, key: "a b")
        try server.make("copy", #""mirror":{"name":"KV_stock"},"#)
        try server.make("second", #""mirror":{"name":"KV_copy"},"#)
        for name in ["copy", "second"] {
          let mirror = try await connection.dictionary(Int.self, bucket: name)
          try await stock.set(2, key: "new")
          #expect(await soon { mirror.contents.snapshot == ["a b": 1, "new": 2] })
          try await stock.remove(key: "new")
          #expect(await soon { mirror.contents.snapshot == ["a b": 1] })
          #expect(await refusal { try await mirror.set(1, key: "a") }?.description.contains("mirror") == true)
        }
      }

      @Test func watchesAreGivenBackOnAReleaseACloseAPurgeAndAnOutage() async throws {
        let server = try Server(Server.jetStream)
        try server.make("stock", #""max_consumers":1,"#)
        let relay = try Relay(to: server.port)
        for _ in 0..<3 {
          let connection = try await NATSConnection.connect(to: [relay.url], options: .patient(Self.unhurried))
          for _ in 0..<3 { try await connection.stock.set(1, key: "a") }
          let (stock, problems) = (try await connection.stock, connection.problems.log())
          try server.insist("$JS.API.STREAM.PURGE.KV_stock")
          #expect(await soon { stock.isCurrent.value && stock.contents.isEmpty })
          relay.cut()
          try server.insist("$KV.stock.b", "1")
          #expect(await soon { stock.isCurrent.value && stock.contents.count == 1 })
          await connection.close()
          #expect(!problems.value.contains { $0.description.hasPrefix("Bucket") })
        }
      }

      @Test func aWatchThatMayNotBeDeletedIsNoProblem() async throws {
        let rules = #"{ publish: { deny: "$JS.API.CONSUMER.DELETE.>" } }"#
        let server = try Server(
          Server.jetStream
            + "no_auth_user: ann\nauthorization { users: [{ user: ann, password: p, permissions: \(rules) }] }")
        let connection = try await server.connect()
        let problems = connection.problems.log()
        for _ in 0..<2 { try await connection.stock.set(1, key: "a") }
        await connection.close()
        #expect(problems.value.isEmpty)
        extendLifetime(server)
      }

      private static let subscriptions: [String: @Sendable (NATSDictionary<Int>) -> Events<Int?>] = [
        "key": { $0.contents.events(key: "a") }, "changes": { $0.contents.changes.map(\.first?.newValue) },
        "keys": { $0.contents.changes(keys: ["a"]).map(\.first?.newValue) },
        "derived": { $0.contents.value(for: "a").map { $0 }.events },
        "view": { $0.contents.mapValues { $0 }.events(key: "a") },
      ]

      @Test(arguments: subscriptions.keys.sorted())
      func aSubscriptionLastsWhileTheConnectionIsOpen(kind: String) async throws {
        let (server, last) = (try Server(Server.jetStream), Locked<Int?>(nil))
        let connection = try await server.connect()
        let token = Self.subscriptions[kind]!(try await connection.stock).subscribe { last.value = $0 }
        try await connection.flush()
        try server.insist("$KV.stock.a", "1")
        #expect(await soon { last.value == 1 })
        token.cancel()
        #expect(await soon { server.consumerCount == 0 })
        extendLifetime(connection)
      }
    }
  }
#endif
