#if NATS && os(Linux)
  import CNATS
  import Foundation
  import Observable
  import TestSupport
  import Testing

  @testable import ObservableNATS

  extension Bridge {
    /// Promise: Shared dictionaries.
    struct CatchingUpTests {
      /// A server that lets its clients hear nothing but their own answers.
      private static let strict =
        Server.jetStream + "no_auth_user: ann\n"
        + #"authorization { users: [{ user: ann, password: p, permissions: { subscribe: "_INBOX.>" } }] }"#

      /// The bucket is compared with the copy twice a second.
      private static func watchful(_ options: inout NATSOptions) { options.pingInterval = .seconds(1) }

      /// Nothing that is timed comes to a test's aid.
      private static func unhurried(_ options: inout NATSOptions) { options.pingInterval = .seconds(86_400) }

      /// One that is told of purges and deletions, or one that has to look.
      private static func connect(isTold: Bool) async throws -> (Server, NATSConnection) {
        let server = try Server(isTold ? Server.jetStream : strict)
        return (server, try await server.connect(isTold ? unhurried : watchful))
      }

      @Test func afterARestartSubscribersHearOneChangeWithTheKeysThatDiffer() async throws {
        let server = try Server(Server.jetStream)
        let connection = try await server.connect()
        let stock = try await connection.stock
        for key in ["stays", "rewritten", "changes", "goes", "wiped"] { try await stock.set(1, key: key) }
        let (log, currency) = (stock.changedKeys, stock.isCurrent.events.log())
        server.stop()
        #expect(await soon { !stock.isCurrent.value })
        #expect(await refusal { try await stock.set(9, key: "offline") }?.kind == .unreachable)
        #expect(stock.contents.count == 5)

        // The server allows too few subscriptions for the connection, until the bucket has been changed.
        let surplus = try connection.numbers.events(keys: (0..<6).map(String.init)).subscribe { _ in }
        try server.start(Server.jetStream + "max_subscriptions: 5")
        let bare = try BareBucket(at: server, making: nil)
        for (value, key) in [("1", "rewritten"), ("2", "changes"), ("3", "new")] { try bare.put(value, key: key) }
        try bare.delete("goes")
        try bare.wipe("wiped")
        surplus.cancel()
        #expect(await soon { currency.value == [true, false, true] })
        #expect(stock.contents.snapshot == ["stays": 1, "rewritten": 1, "changes": 2, "new": 3])
        #expect(log.value.dropFirst() == [["changes", "goes", "new", "wiped"]])
      }

      @Test func aStalledServerFailsAWriteThatMayYetBeStored() async throws {
        let server = try Server(Server.jetStream)
        let connection = try await server.connect { ($0.timeout, $0.pingInterval) = (.seconds(2), .seconds(2)) }
        let stock = try await connection.stock
        try await stock.set(0, key: "tea")
        server.freeze()
        let error = await refusal { try await stock.set(1, key: "tea") }
        #expect(error?.description == "Bucket stock: No server answered within 2000 ms. The write may yet be stored")
        #expect(await soon { !stock.isCurrent.value })
        server.thaw()
        #expect(await soon { stock.isCurrent.value })
        try await stock.set(2, key: "jam")
        #expect(try await stock.contents.snapshot == server.connect().stock.contents.snapshot)
      }

      @Test(arguments: [true, false])
      func aPurgeIsFound(isTold: Bool) async throws {
        let (server, connection) = try await Self.connect(isTold: isTold)
        let problems = connection.problems.log()
        let (bare, stock) = (try BareBucket(at: server), try await connection.stock)
        for key in ["a", "b", "c"] { try await stock.set(1, key: key) }
        let log = stock.changedKeys
        try bare.wipe("b")
        #expect(await soon { stock.contents.count == 2 })
        try bare.wipe(">")
        // A change can be read before its subscribers have had it.
        #expect(await soon { log.value.count >= 3 && stock.contents.count == 0 && stock.isCurrent.value })
        #expect(log.value.dropFirst() == [["b"], ["a", "c"]])
        #expect(problems.value.isEmpty, "a refusal to be told is no problem")
      }

      @Test(arguments: [true, false])
      func aPurgeOfOneKeyIsFoundWhileOthersKeepWriting(isTold: Bool) async throws {
        let ((server, connection), isDone) = (try await Self.connect(isTold: isTold), Locked(false))
        let (bare, stock) = (try BareBucket(at: server), try await connection.stock)
        for key in ["first", "purged"] { try await stock.set(1, key: key) }
        let writer = Worker {
          for key in 0... where (try? bare.put("0", key: "\(key % 5000)")) == nil || isDone.value { return }
        }
        try BareBucket(at: server, making: nil).wipe("purged")
        #expect(await soon { stock.contents["purged"] == nil })
        isDone.value = true
        writer.join()
        #expect(await soon { stock.isCurrent.value && stock.contents.count == bare.entryCount })
      }

      /// Any purge of a subject makes the server skip what a watch has yet to get. This one removes no key.
      @Test(arguments: [true, false], [true, false])
      func entriesThatAPurgeMakesTheServerSkipAreFound(isTold: Bool, isLastSkipped: Bool) async throws {
        let ((server, connection), gate) = (try await Self.connect(isTold: isTold), Gate())
        let (bare, stock) = (try BareBucket(at: server), try await connection.stock)
        // With this, the bucket's first revision gives nothing away.
        try await stock.set(1, key: "oldest")
        for key in 0..<50 { try await stock.set(0, key: "\(key)") }
        stock.contents.events(key: "hold").subscribe { if $0 != nil { gate.pass() } }.detach()
        try bare.put("1", key: "hold")
        gate.waitForArrival()
        // These are past the server's window of flow control.
        for key in 0..<50 { try bare.put("1" + String(repeating: " ", count: 200_000), key: "\(key)") }
        try bare.wipe("absent")
        if !isLastSkipped { try bare.put("1", key: "0") }
        gate.open()
        #expect(await soon { stock.isCurrent.value && stock.contents.snapshot.values.count { $0 == 1 } == 52 })
      }

      /// In a cluster, the request for a purge can be heard before it is carried out.
      @Test func theEndOfAPurgeIsHeardForAWhileAfterItsRequest() async throws {
        let server = try Server(Server.jetStream)
        let stock = try await server.connect { ($0.timeout, $0.pingInterval) = (.seconds(4), .seconds(86_400)) }.stock
        let (currency, audit) = (stock.isCurrent.events.log(), "$JS.EVENT.ADVISORY.API")
        #expect(!server.clients.joined().contains(audit))
        try BareBucket(at: server, making: nil).wipe(">")
        #expect(await soon { currency.value.count >= 3 && stock.isCurrent.value })
        let count = currency.value.count
        let call = #"{"subject":"$JS.API.STREAM.PURGE.KV_stock"}"#
        server.stranger().exchange("PUB \(audit) \(call.count)\r\n\(call)\r\n")
        #expect(await soon { currency.value.count > count })
        #expect(await soon { !server.clients.joined().contains(audit) })
      }

      /// Here the server hides the notice of a single message that is deleted, without saying so.
      @Test func dictionariesTakeTurnsAtLookingForWhatNobodyTellsOf() async throws {
        let server = try Server(Self.strict.replacing(#""_INBOX.>""#, with: #"{ deny: "*.*.*.MSG.DELETE.KV_stock" }"#))
        let (stranger, connection) = (server.stranger(), try await server.connect(Self.watchful))
        func call(_ subject: String, _ text: String) {
          stranger.exchange("PUB $JS.API.STREAM.\(subject).KV_stock \(text.count)\r\n\(text)\r\n")
        }
        call("CREATE", #"{"name":"KV_stock","subjects":["$KV.stock.>"]}"#)
        let stocks = [try await connection.stock, try await connection.stock, try await connection.stock]
        for key in ["a", "b", "c"] { try await stocks[0].set(1, key: key) }
        call("MSG.DELETE", #"{"seq":2}"#)
        #expect(await soon { stocks.allSatisfy { $0.contents.snapshot == ["a": 1, "c": 1] } })
      }

      @Test func idleDictionariesAskLessOftenTheMoreThereAre() async throws {
        let server = try Server(Server.jetStream)
        let (stranger, connection) = (server.stranger(), try await server.connect(Self.watchful))
        var stocks: [NATSDictionary<Int>] = []
        for _ in 0..<30 { stocks.append(try await connection.stock) }
        // The server's heartbeats are the clock. Each dictionary has a turn and a half between two of its own.
        stranger.write("SUB _INBOX.*.watch.* 1\r\nSUB $JS.API.STREAM.INFO.* 2\r\n")
        let heard = (0..<90).map { _ in stranger.read(through: ".watch.") }.joined()
        #expect(heard.ranges(of: ".watch.").count == 90 && heard.ranges(of: "STREAM.INFO").count <= 30)
        extendLifetime((server, stocks))
      }

      @Test func entriesExpireInABucketThatWasEmptyOrIsGivenALifetime() async throws {
        let server = try Server(Server.jetStream)
        let stock = try await server.connect(Self.unhurried).stock
        let currency = stock.isCurrent.events.log()
        try await stock.set(1, key: "older")
        let settings = """
          {"name":"KV_stock","subjects":["$KV.stock.>"],"max_msgs_per_subject":1,"discard":"new",\
          "allow_rollup_hdrs":true,"deny_delete":true,"max_age":500000000,"duplicate_window":500000000}
          """
        server.stranger().exchange("PUB $JS.API.STREAM.UPDATE.KV_stock \(settings.count)\r\n\(settings)\r\n")
        #expect(await soon { stock.contents.count == 0 })
        try await stock.set(1, key: "newer")
        #expect(await soon { stock.contents.count == 0 })
        #expect(currency.value == [true])
      }

      @Test func anEntryExpiresWhileOthersAreWritten() async throws {
        let server = try Server(Server.jetStream)
        _ = try BareBucket(at: server) { $0.TTL = 1_000_000_000 }
        let stock = try await server.connect { $0.pingInterval = .seconds(3600) }.stock
        let (log, currency) = (stock.changedKeys, stock.isCurrent.events.log())
        try await stock.set(1, key: "old")
        #expect(await soon { (try? await stock.set(1, key: "busy")) != nil && stock.contents["old"] == nil })
        #expect(log.value.count { $0.contains("old") } == 2)
        #expect(currency.value == [true])
        extendLifetime(server)
      }

      @Test func anEntryWhoseSuccessorIsOnItsWayIsNotTakenForExpired() {
        var reading = BucketScan()
        for (revision, subject) in zip(UInt64(1)..., ["replaced", "expired"]) {
          _ = reading.add(BucketScan.Record(revision: revision, payload: Data()), subject: subject)
        }
        let status = Bucket.Status(
          created: "", lifetime: .zero, firstRevision: 3, lastRevision: 3, entryCount: 1, keyCount: 1)
        #expect(reading.trim(to: status) == [])
        _ = reading.add(BucketScan.Record(revision: 3, payload: Data()), subject: "replaced")
        #expect(reading.trim(to: status) == ["expired"])
      }

      @Test func aServerThatHasFallenBehindTakesNoKeyBack() {
        var reading = BucketScan()
        let status = Bucket.Status(
          created: "", lifetime: .zero, firstRevision: 1, lastRevision: 9, entryCount: 1, keyCount: 1)
        for (revision, shortfall) in [(UInt64(4), nil), (5, 0)] {
          _ = reading.add(BucketScan.Record(revision: revision, payload: nil), subject: "tea", shown: 5)
          #expect(reading.shortfall(from: status) == shortfall)
        }
      }

      @Test(arguments: [true, false])
      func aDeletedBucketIsReportedAndFollowedWhenItIsMadeAnew(isTold: Bool) async throws {
        let (server, connection) = try await Self.connect(isTold: isTold)
        let (stock, problems) = (try await connection.stock, connection.problems.log())
        for key in ["stays", "goes"] { try await stock.set(1, key: key) }
        let log = stock.changedKeys
        try BareBucket(at: server, making: nil).destroy()
        #expect(await soon { problems.value.last?.description == "Bucket stock: It does not exist" })
        #expect(!stock.isCurrent.value && stock.contents.count == 2)
        #expect(await refusal { try await stock.set(1, key: "lost") }?.kind == .unreachable)
        _ = try BareBucket(at: server)
        try await stock.set(2, key: "new")
        #expect(stock.contents.snapshot == ["new": 2])
        #expect(log.value.dropFirst().joined().sorted() == ["goes", "new", "stays"])
      }

      @Test func aDeletionIsNoticedThoughItsAdvisoryIsLost() async throws {
        let server = try Server(Self.strict.replacing(#""_INBOX.>""#, with: #"["_INBOX.>", "$JS.API.>", "*.*.*.API"]"#))
        let stock = try await server.connect(Self.unhurried).stock
        try BareBucket(at: server, making: nil).destroy()
        #expect(await soon { !stock.isCurrent.value })
      }

      @Test(arguments: [0, 5])
      func aWriteToABucketThatWasMadeAnewUnnoticedIsShown(entries: Int) async throws {
        let server = try Server(Self.strict)
        let stock = try await server.connect { if entries > 0 { Self.watchful(&$0) } }.stock
        for value in 0..<3 { try await stock.set(value, key: "old") }
        try BareBucket(at: server, making: nil).destroy()
        let bare = try BareBucket(at: server)
        for _ in 0..<entries { try bare.put("0", key: "new") }
        try await stock.set(1, key: "new")
        #expect(stock.contents.snapshot == ["new": 1])
      }

      @Test func aWatchThatTheServerHasLostIsReplaced() async throws {
        let server = try Server(Server.jetStream)
        let stock = try await server.connect(Self.watchful).stock
        let stranger = server.stranger()
        stranger.write("SUB answer 1\r\nPUB $JS.API.CONSUMER.NAMES.KV_stock answer 0\r\n\r\n")
        let name = try #require(stranger.read(through: "]}").firstMatch(of: #/\["(\w+)"\]/#)).1
        stranger.write("PUB $JS.API.CONSUMER.DELETE.KV_stock.\(name) answer 0\r\n\r\n")
        #expect(stranger.read(through: "true}").hasSuffix("\"success\":true}"))
        try await stock.set(1, key: "tea")
        #expect(stock.contents["tea"] == 1)
        extendLifetime(server)
      }

      @Test func aClusterLosesOneServerInThree() async throws {
        let servers = try await Server.cluster(of: 3, Server.jetStream)
        try #require(await soon { servers.contains(where: \.leadsJetStream) })
        _ = try BareBucket(at: servers[0]) { $0.Replicas = 3 }
        var stocks: [NATSDictionary<Int>] = []
        for server in servers {
          stocks.append(try await server.connect { ($0.timeout, $0.pingInterval) = (.seconds(3), .seconds(2)) }.stock)
        }
        let logs = stocks.map { $0.contents.changes.compactMap { $0.first?.newValue }.log() }
        for value in 0..<100 { try await stocks[value % 3].set(value, key: "tea") }
        servers[0].stop()
        for (value, stock) in zip(100..., stocks) {
          // The servers may have to choose a leader first.
          #expect(await soon { (try? await stock.set(value, key: "tea")) != nil || stock.contents["tea"] == value })
        }
        #expect(await soon { stocks.allSatisfy { $0.isCurrent.value && $0.contents.snapshot == ["tea": 102] } })
        #expect(logs.allSatisfy { $0.value == $0.value.sorted() }, "no key goes back")
        extendLifetime(servers)
      }
    }
  }
#endif
