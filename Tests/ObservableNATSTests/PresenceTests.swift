#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    struct PresenceTests {
      private static func open(_ connection: NATSConnection, seconds: Int = 3600) async throws -> NATSPresence<Int> {
        try await connection.presence(Int.self, bucket: "stock", lifetime: .seconds(seconds))
      }

      /// Returns when the key has been written so many more times.
      private static func awaitRenewals(_ count: Int, of key: String, at server: Server) {
        let stranger = server.stranger()
        stranger.write("SUB $KV.stock.\(key) 1\r\n")
        for _ in 0..<count { #expect(stranger.read(through: "MSG ").hasSuffix("MSG ")) }
      }

      @Test func anEntryGoesWithACancelAReleaseOrAClose() async throws {
        let pair = try await Pair(Server.jetStream)
        let theirs = try await Self.open(pair.there)
        var tokens: [ObserverToken] = []
        // Nothing but the tokens holds these.
        for key in ["closed", "released", "cancelled"] {
          tokens.append(try await Self.open(pair.here).hold(1, key: key))
        }
        #expect(await soon { theirs.contents.count == 3 })
        tokens[2].cancel()
        #expect(await soon { theirs.contents.keys == ["closed", "released"] })
        tokens.removeLast(2)
        #expect(await soon { theirs.contents.keys == ["closed"] })
        await pair.here.close()
        #expect(await soon { theirs.contents.isEmpty && pair.server.consumerCount == 1 })
        extendLifetime(tokens)
      }

      @Test(arguments: [true, false])
      func renewalsCallNobodyAndALaterHoldEndsTheEarlier(isSameProcess: Bool) async throws {
        let pair = try await Pair(Server.jetStream)
        let (first, other) = (try await Self.open(pair.here, seconds: 3), try await Self.open(pair.there, seconds: 3))
        let log = first.contents.events(key: "a").log()
        let earlier = try await first.hold(1, key: "a")
        #expect(first.contents["a"] == 1)
        Self.awaitRenewals(1, of: "a", at: pair.server)
        let later = try await (isSameProcess ? first : other).hold(2, key: "a")
        Self.awaitRenewals(2, of: "a", at: pair.server)
        earlier.cancel()
        Self.awaitRenewals(2, of: "a", at: pair.server)
        #expect(log.value == [nil, 1, 2])
        later.cancel()
        #expect(await soon { log.value == [nil, 1, 2, nil] })
      }

      @Test func ofRacingHoldsTheOneThatIsShownGoesOn() async throws {
        let server = try Server(Server.jetStream)
        let presence = try await Self.open(server.connect())
        for round in 0..<20 {
          let holds = (0..<8).map { value in Task { try await presence.hold(value, key: "\(round)") } }
          var tokens: [ObserverToken] = []
          for hold in holds { tokens.append(try await hold.value) }
          let winner = try #require(presence.contents["\(round)"])
          for (value, token) in tokens.enumerated() where value != winner { token.cancel() }
          _ = try await presence.hold(0, key: "mark")
          #expect(presence.contents["\(round)"] == winner)
          tokens[winner].cancel()
          #expect(await soon { presence.contents["\(round)"] == nil })
        }
        extendLifetime(server)
      }

      @Test func aHoldThatFailsLeavesTheEarlier() async throws {
        let server = try Server(Server.jetStream + "max_payload: 2000")
        let presence = try await server.connect().presence(String.self, bucket: "stock", lifetime: .seconds(3))
        let token = try await presence.hold("small", key: "a")
        #expect(
          await refusal { try await presence.hold(String(repeating: "x", count: 3000), key: "a") }?.kind == .tooLarge)
        Self.awaitRenewals(2, of: "a", at: server)
        #expect(presence.contents["a"] == "small")
        extendLifetime(token)
      }

      @Test func anEntryExpiresWhileItsHolderIsCutOffAndThenComesBack() async throws {
        let server = try Server(Server.jetStream)
        var relay: Relay? = try Relay(to: server.port)
        let holder = try await NATSConnection.connect(to: [relay!.url], options: .patient())
        let (mine, theirs) = (
          try await Self.open(holder, seconds: 2), try await Self.open(server.connect(), seconds: 2)
        )
        let tokens = [try await mine.hold(1, key: "stays"), try await mine.hold(1, key: "goes")]
        let port = relay!.port
        relay = nil
        try #require(await holder.reaches(.reconnecting))
        tokens[1].cancel()
        #expect(await soon { theirs.contents.isEmpty })
        relay = try Relay(to: server.port, port: port)
        Self.awaitRenewals(2, of: "stays", at: server)
        #expect(await soon { [mine, theirs].allSatisfy { $0.isCurrent.value && $0.contents.keys == ["stays"] } })
        extendLifetime((tokens, relay))
      }

      @Test func aBucketThatCannotKeepThePromiseIsRefused() async throws {
        let server = try Server(Server.jetStream)
        let connection = try await server.connect()
        try server.make("ageless")
        _ = try await Self.open(connection, seconds: 10)
        let cases: [(String, Duration)] = [
          ("ageless", .seconds(15)), ("stock", .seconds(9)), ("new", .milliseconds(999)), ("new", .seconds(Int.max)),
        ]
        for (bucket, lifetime) in cases {
          let error = await refusal { try await connection.presence(Int.self, bucket: bucket, lifetime: lifetime) }
          #expect(error?.kind == .invalidArgument)
        }
        _ = try await Self.open(connection, seconds: 11)
        #expect(try server.insist("$JS.API.STREAM.INFO.KV_stock").contains(#""max_age":10000000000"#))
      }

      @Test func theWorkersOfTheSnippetComeAndGoWithoutLosingAJob() async throws {
        try await expectNoLeaksInChildren {
          let server = try Server(Server.jetStream)
          let (program, output) = (Bundle.main.bundleURL.appendingPathComponent("Workers").path, Pipe())
          let child = Child([program, server.url], pipes: [Pipe(), output])
          #expect(
            output.fileHandleForReading.read(through: "left\n") == "3 workers\n600 jobs done, each once\n0 left\n")
          #expect(child.exitStatus() == 0)
        }
      }
    }
  }
#endif
