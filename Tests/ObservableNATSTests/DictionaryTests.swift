#if NATS && os(Linux)
  import CNATS
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    struct DictionaryTests {
      /// Version 1 of the stored format. Never change a line of it.
      private static let stored: [(key: String, spelling: String)] = [
        ("tea", "tea"), ("Az-09_/x", "Az-09_/x"), ("a.b.c", "a.b.c"), ("", "="), ("=", "=3D"), ("a=2Eb", "a=3D2Eb"),
        (".", "=2E"), (".a", "=2Ea"), ("a.", "a=2E"), ("a..b", "a=2E=2Eb"), ("a . b", "a=20.=20b"), ("*.>", "=2A.=3E"),
        ("100%", "100=25"), ("\\", "=5C"), ("x\r\n\0", "x=0D=0A=00"), ("cafe\u{301}", "caf=C3=A9"),
        ("🙂", "=F0=9F=99=82"),
      ]

      @Test func aBucketOfVersion1IsReadAndWrittenAsTheCClientDoes() async throws {
        let server = try Server(Server.jetStream)
        let bare = try BareBucket(at: server)
        for (value, row) in Self.stored.enumerated() { try bare.put("\(value)", key: row.spelling) }
        let stock = try await server.connect().stock
        #expect(Self.stored.map { stock.contents[$0.key] } == Array(Self.stored.indices))
        #expect(stock.contents.count == Self.stored.count)
        for row in Self.stored { try await stock.set(-1, key: row.key) }
        #expect(Self.stored.allSatisfy { bare[$0.spelling] == "-1" })
        try await stock.remove(key: "tea")
        #expect(bare["tea"] == nil)
        try bare.delete("a.b.c")
        try bare.purge("=")
        #expect(await soon { stock.contents.count == Self.stored.count - 3 })
      }

      @Test func theBucketThatItMakesIsOneThatTheCClientKnows() async throws {
        let server = try Server(Server.jetStream)
        let raw = try await server.connect().dictionary(Data.self, bucket: "stock", encode: { $0 }, decode: { $0 })
        for text in ["old", ""] { try await raw.set(Data(text.utf8), key: "tea") }
        #expect(raw.contents["tea"] == Data(), "an empty value is no removal")
        let bare = try BareBucket(at: server, making: nil)
        #expect(bare["tea"] == "")
        #expect(bare.entryCount == 1)
        try bare.purge("tea")
        #expect(await soon { raw.contents.count == 0 })
      }

      /// Promise: Shared dictionaries.
      @Test func aWriterReadsItsWriteAndRacingWritersAgree() async throws {
        let pair = try await Pair(Server.jetStream)
        async let (here, there) = (pair.here.stock, pair.there.stock)
        let stocks = try await [here, there]
        try await withThrowingDiscardingTaskGroup { group in
          for writer in 0..<20 {
            group.addTask {
              let stock = stocks[writer % 2]
              for value in 0..<50 {
                for key in ["shared", "\(writer)"] { try await stock.set(value * 20 + writer, key: key) }
                #expect(stock.contents["\(writer)"] == value * 20 + writer)
              }
              try await stock.remove(key: "\(writer)")
              #expect(stock.contents["\(writer)"] == nil)
            }
          }
        }
        let truth = try await pair.server.connect().stock.contents.snapshot
        #expect(Array(truth.keys) == ["shared"])
        #expect(await soon { stocks.allSatisfy { $0.contents.snapshot == truth } })
      }

      /// The server does not send an entry that is replaced before its turn.
      @Test func aWriteThatIsReplacedAtOnceWaitsForItsSuccessor() async throws {
        let server = try Server(Server.jetStream)
        let stock = try await server.connect().stock
        for round in 0..<20 {
          try await withThrowingDiscardingTaskGroup { group in
            for writer in 0..<100 {
              group.addTask {
                let key = "\(round).\(writer % 20)"
                try await stock.set(writer, key: key)
                #expect(stock.contents[key] != nil)
              }
            }
          }
        }
        extendLifetime(server)
      }

      /// Promise: Shared dictionaries.
      @Test func aLateProcessGetsEveryKeyWhileOthersRewriteThem() async throws {
        let (server, isDone) = (try Server(Server.jetStream), Locked(false))
        let (bare, padding) = (try BareBucket(at: server), String(repeating: " ", count: 4000))
        for key in 0..<2000 { try bare.put("0" + padding, key: "\(key)") }
        let writer = Worker {
          while !isDone.value { try? bare.put("1" + padding, key: "\(Int.random(in: 0..<2000))") }
        }
        // The bucket is past this buffer, and past the server's first window of flow control.
        let connection = try await server.connect { $0.receiveBufferSize = 1000 }
        for _ in 0..<5 { #expect(try await connection.stock.contents.count == 2000) }
        isDone.value = true
        writer.join()
        extendLifetime(server)
      }

      @Test(.timeLimit(.minutes(1)))
      func aBucketWithAHistoryAndNoLastEntryOpensAsItIs() async throws {
        let server = try Server(Server.jetStream)
        let bare = try BareBucket(at: server) { $0.History = 5 }
        for value in 0..<8 { for key in ["tea", "jam"] { try bare.put("\(value)", key: key) } }
        try bare.wipe("jam")
        // No heartbeat comes to its aid.
        let connection = try await server.connect { ($0.timeout, $0.pingInterval) = (.seconds(3600), .seconds(3600)) }
        #expect(try await connection.stock.contents.snapshot == ["tea": 7])
        #expect(bare.entryCount == 5)
      }

      @Test func whatCannotBeReadCostsOnlyItsKey() async throws {
        let server = try Server(Server.jetStream)
        let (bare, connection) = (try BareBucket(at: server), try await server.connect())
        let problems = connection.problems.log()
        for key in ["a=2eb", "a=2Eb", "=61", "e=CC=81", "a\\b", "tea"] { try bare.put("1", key: key) }
        let stock = try await connection.stock
        #expect(stock.contents.snapshot == ["tea": 1])
        try bare.put("\"secret\"", key: "tea")
        try await stock.set(2, key: "jam")
        #expect(stock.contents.snapshot == ["jam": 2])
        #expect(problems.value.map(\.kind) == Array(repeating: .undecodable, count: 6))
        #expect(problems.value.last?.description == "A message on \"$KV.stock.tea\" cannot be decoded as Int")
      }

      @Test func whatCannotBeStoredThrowsTheCauseAndTheConnectionStaysUp() async throws {
        let rules = #"{ publish: { deny: ["$KV.stock.mute.>", "$JS.API.CONSUMER.CREATE.KV_deaf"] } }"#
        let server = try Server(
          Server.jetStream + "max_payload: 2000, no_auth_user: ann\n"
            + "authorization { users: [{ user: ann, password: p, permissions: \(rules) }] }")
        let (_, connection) = (try BareBucket(at: server) { $0.MaxValueSize = 100 }, try await server.connect())
        let (states, texts) = (
          connection.state.events.log(), try await connection.dictionary(String.self, bucket: "stock")
        )
        for name in ["", "a.b", "a b", "*", "é", "a\"", String(repeating: "b", count: 253)] {
          #expect(await refusal { try await connection.dictionary(Int.self, bucket: name) }?.kind == .invalidArgument)
        }
        let longest = String(repeating: "k", count: 4000 - "$KV.stock.".count)
        for (size, key) in [(1, longest + "k"), (200, "a"), (2000, "a")] {
          #expect(
            await refusal { try await texts.set(String(repeating: "x", count: size), key: key) }?.kind == .tooLarge)
        }
        for key in ["mute.a", "mute." + longest.prefix(1000)] {
          #expect(await refusal { try await texts.set("", key: key) }?.kind == .notPermitted)
        }
        #expect(await refusal { try await connection.dictionary(Int.self, bucket: "deaf") }?.kind == .notPermitted)
        try await texts.set("", key: longest)
        #expect(texts.contents.snapshot == [longest: ""])
        #expect(states.value == [.connected])
        extendLifetime(server)
      }

      @Test(arguments: [
        ("", "-js"), (Server.jetStream + "accounts { A { users: [{ user: ann, password: p }] } }", "-js"),
        (
          Server.jetStream + "authorization { users: [{ user: ann, password: p, permissions: { subscribe: a } }] }",
          "Permissions Violation"
        ),
      ])
      func aServerThatCannotServeABucketIsNamedAsTheCause(configuration: String, cause: String) async throws {
        let server = try Server(configuration)
        let connection = try await server.connect { ($0.user, $0.password) = ("ann", "p") }
        for _ in 0..<2 { #expect(await refusal { try await connection.stock }?.description.contains(cause) == true) }
        try await connection.flush()
        extendLifetime(server)
      }

      @Test func itKeepsItsConnectionOpenUntilItIsReleased() async throws {
        let server = try Server(Server.jetStream)
        var stock: NATSDictionary<Int>? = try await server.connect().stock
        let (sizes, currency) = (stock!.contents.changes.map(\.count).values(), stock!.isCurrent.events.values())
        try await server.connect().stock.set(1, key: "tea")
        #expect(await soon { stock?.contents["tea"] == 1 })
        stock = nil
        for size in [0, 1, nil] { #expect(try await sizes.next(timeout: .seconds(30)) == size) }
        for flag in [true, false, nil] { #expect(try await currency.next(timeout: .seconds(30)) == flag) }
        #expect(await soon { server.clients.isEmpty })
      }

      private static let parts: [String: @Sendable (NATSDictionary<Int>) -> any Sendable] = [
        "contents": { $0.contents }, "changes": { $0.contents.changes.map(\.count) },
        "keys": { $0.contents.changes(keys: ["a"]) }, "key": { $0.contents.events(key: "a") },
        "value": { $0.contents.value(for: "a") }, "value's events": { $0.contents.value(for: "a").events },
        "derived": { $0.contents.value(for: "a").map { $0 ?? 0 }.events }, "isCurrent": { $0.isCurrent },
        "isCurrent's events": { $0.isCurrent.events }, "derived from isCurrent": { $0.isCurrent.map { !$0 } },
      ]

      @Test(arguments: parts.keys.sorted())
      func whatIsTakenFromItKeepsTheConnectionOpenAndASubscriptionDoesNot(part: String) async throws {
        let server = try Server(Server.jetStream)
        var stock: NATSDictionary<Int>? = try await server.connect().stock
        let held = Locked<(any Sendable)?>(Self.parts[part]!(stock!))
        let teas = stock!.contents.value(for: "tea").map { $0 ?? 0 }.events.values()
        let others = (stock!.contents.mergedChanges(), stock!.isCurrent.events.subscribe { _ in })
        stock = nil
        try BareBucket(at: server, making: nil).put("1", key: "tea")
        for tea in [0, 1] { #expect(try await teas.next(timeout: .seconds(30)) == tea) }
        held.value = nil
        #expect(try await teas.next(timeout: .seconds(30)) == nil)
        #expect(await soon { server.clients.isEmpty })
        extendLifetime(others)
      }

      @Test func closingWaitsForItsMailboxesAndLeavesItReadable() async throws {
        let (server, owner, latch, log) = (try Server(Server.jetStream), Owner(), TaskGate(), Log<Int>())
        let connection = try await server.connect()
        let stock = try await connection.stock
        stock.contents.changes.subscribe(on: owner) {
          await latch.pass()
          log.add($1.count)
        }
        for value in 0..<500 { try await stock.set(value, key: "tea") }
        _ = try connection.numbers.events(key: "a").log()
        try await connection.flush()
        let closing = Task {
          await connection.close()
          return log.value.count
        }
        #expect(await soon { !server.clients.joined().contains("n.a") })
        latch.open()
        #expect(await closing.value == 501)
        #expect(stock.contents["tea"] == 499 && !stock.isCurrent.value)
        #expect(await refusal { try await stock.set(1, key: "tea") }?.kind == .closed)
        #expect(await refusal { try await connection.stock }?.kind == .closed)
        extendLifetime((server, owner))
      }

      @Test func dictionariesTakeNoThreadsAndLeaveNoSubscriptions() async throws {
        try await expectNoLeaksInChildren {
          await #expect(processExitsWith: .success) {
            let server = try Server(Server.jetStream)
            let connection = try await server.connect()
            var stocks = [try await connection.stock]
            let threads = countInProcess("task")
            for _ in 0..<100 { stocks.append(try await connection.stock) }
            #expect(countInProcess("task") <= threads + 10)
            stocks = []
            #expect(await soon { server.clients.map(\.count) == [1] }, "the one for answers stays")
            await connection.close()
          }
        }
      }
    }
  }
#endif
