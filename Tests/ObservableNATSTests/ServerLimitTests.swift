#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    /// Promise: Connections.
    struct ServerLimitTests {
      @Test func tooManySubscriptionsAreReportedAndFewerWorkAgain() async throws {
        let pair = try await Pair("max_subscriptions: 3")
        let problems = pair.here.problems.log()
        let token = try pair.here.numbers.events(keys: ["a", "b", "c", "d"]).subscribe { _ in }
        #expect(await soon { problems.value.count >= 3 })
        #expect(problems.value.allSatisfy { $0.description.contains("maximum subscriptions") }, "\(problems.value)")
        token.cancel()
        #expect(await pair.here.reaches(.connected))
        try await pair.there.catchUp(pair.here)
      }

      @Test func aServerThatIsFullIsTriedUntilItHasRoom() async throws {
        let pair = try await Pair()
        let problems = [pair.here, pair.there].map { $0.problems.log() }
        try await pair.stopServer()
        try pair.server.start("max_connections: 1")
        func isRefused(_ side: Int) -> Bool {
          problems[side].value.contains { "\($0)".contains("maximum connections") }
        }
        try #require(await soon { isRefused(0) || isRefused(1) })
        let (inside, outside) = isRefused(0) ? (pair.there, pair.here) : (pair.here, pair.there)
        await inside.close()
        try await outside.flush()
        extendLifetime(pair)
      }

      @Test func aLoweredPayloadLimitCostsOnlyTheValuesThatAreTooLarge() async throws {
        let server = try Server()
        let connection = try await server.connect()
        let (bytes, problems) = (try connection.bytes, connection.problems.log())
        server.stop()
        try #require(await connection.reaches(.reconnecting))
        for _ in 0..<2000 { for size in [3000, 10] { try bytes.send(Data(count: size), key: "a") } }
        try server.start("max_payload: 1024")
        try await connection.flush()
        #expect(server.messagesReceived == 2000)
        #expect(await soon { problems.value.last?.description.hasPrefix("Dropped 2000 messages") == true })
        #expect(await refusal { try bytes.send(Data(count: 3000), key: "a") }?.kind == .tooLarge)
      }

      @Test func anAccountsPayloadLimitHoldsFromTheFirstSend() async throws {
        let server = try Server("accounts { A { users: [{ user: ann, password: p }], limits { max_payload: 1024 } } }")
        for _ in 0..<30 {
          let bytes = try await server.connect { ($0.user, $0.password) = ("ann", "p") }.bytes
          #expect(await refusal { try bytes.send(Data(count: 1025), key: "a") }?.kind == .tooLarge)
        }
      }

      @Test func onlyTheRefusalOfEveryServerEndsTheConnection() async throws {
        let (ours, other) = (try Server("authorization { token: right }"), try Server("authorization { token: other }"))
        let connection = try await NATSConnection.connect(
          to: [ours.url, other.url], options: .patient { $0.token = "right" })
        let problems = connection.problems.log()
        ours.stop()
        #expect(await soon { problems.value.count { $0.kind == .unauthorized } >= 3 })
        try ours.start("authorization { token: right }")
        try await connection.flush()
        ours.stop()
        try ours.start("authorization { token: changed }")
        #expect(await connection.reaches(.closed))
        extendLifetime((ours, other))
      }
    }
  }
#endif
