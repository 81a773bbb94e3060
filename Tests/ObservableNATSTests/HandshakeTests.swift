#if NATS && os(Linux)
  import CNATS
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    /// Promise: Connections.
    struct HandshakeTests {
      private static let greetings = ["", "\"tls_required\":true,"]

      @Test(arguments: greetings)
      func aPeerThatFallsSilentIsHungUpOnAtFirst(greeting: String) async throws {
        let impostor = try Impostor()
        let connecting = Task {
          await refusal {
            try await NATSConnection.connect(to: [impostor.url], options: .patient { $0.timeout = .milliseconds(500) })
          }
        }
        #expect(try impostor.greet(greeting).isHungUp())
        #expect(await connecting.value?.kind == .timedOut)
      }

      @Test(arguments: greetings)
      func aPeerThatFallsSilentDoesNotEndReconnecting(greeting: String) async throws {
        let server = try Server()
        let connection = try await server.connect { $0.timeout = .seconds(1) }
        let problems = connection.problems.log()
        server.stop()
        let impostor = try Impostor(port: server.port)
        let socket = try impostor.greet(greeting)
        try impostor.close()
        try server.start()
        // It is newer than the stuck attempt, on the same port, and must be left alone.
        let bystander = try await server.connect()
        let states = bystander.state.events.log()
        #expect(socket.isHungUp())
        #expect(await connection.reaches(.connected))
        try await connection.catchUp(bystander)
        #expect(problems.value.contains { $0.kind == .timedOut })
        #expect(states.value == [.connected])
        extendLifetime(server)
      }

      /// With a write deadline, nothing about the other's socket differs from that of a handshake without TLS.
      @Test(arguments: [(greeting: greetings[0], writeDeadline: 0), (greeting: greetings[1], writeDeadline: 1000)])
      func aDeadlineSparesAnotherUserOfTheCClient(greeting: String, writeDeadline: Int) async throws {
        let server = try Server()
        server.stop()
        let impostor = try Impostor(port: server.port)
        let stuck = Task { await refusal { try await server.connect { $0.timeout = .seconds(2) } } }
        let socket = try impostor.greet(greeting)
        try impostor.close()
        try server.start()
        var (options, other): (OpaquePointer?, OpaquePointer?) = (nil, nil)
        try check(natsOptions_Create(&options))
        defer { natsOptions_Destroy(options) }
        try check(natsOptions_SetURL(options, server.url))
        try check(natsOptions_SetAllowReconnect(options, false))
        try check(natsOptions_SetWriteDeadline(options, Int64(writeDeadline)))
        try check(natsConnection_Connect(&other, options))
        defer { natsConnection_Destroy(other) }
        #expect(socket.isHungUp())
        #expect(await stuck.value?.kind == .timedOut)
        try check(natsConnection_Flush(other))
      }

      @Test(arguments: [false, true])
      func aPeerThatNeverGreetsIsHungUpOn(requiresTLS: Bool) async throws {
        let impostor = try Impostor()
        let options = NATSOptions.patient { ($0.timeout, $0.requiresTLS) = (.milliseconds(500), requiresTLS) }
        let connecting = Task {
          await refusal { try await NATSConnection.connect(to: [impostor.url], options: options) }
        }
        #expect(try impostor.accept().isHungUp())
        #expect(await connecting.value?.kind == .timedOut)
      }

      @Test func aDeadlineSparesASocketToTheSamePortOfAnotherHost() async throws {
        let impostor = try Impostor()
        let neighbour = try Impostor(port: impostor.port, lastByte: 2)
        let hasty = Task {
          await refusal {
            try await NATSConnection.connect(to: [impostor.url], options: .patient { $0.timeout = .seconds(2) })
          }
        }
        let first = try impostor.greet()
        let patient = Task { try await NATSConnection.connect(to: ["127.0.0.2:\(impostor.port)"], options: .patient()) }
        let second = try neighbour.greet()
        try neighbour.close()
        #expect(first.isHungUp())
        #expect(await hasty.value?.kind == .timedOut)
        second.admit()
        #expect(try await patient.value.state.value == .connected)
        extendLifetime(second)
      }

      @Test func aServerThatIsSlowerThanItsShareOfTheTimeoutIsUsedAndASilentOneIsPassed() async throws {
        let (server, frozen) = (try Server(), try Server())
        frozen.freeze()
        let relays = try (0..<20).map { _ in try Relay(to: server.port, delay: 0.2) }
        let options = NATSOptions.patient { $0.timeout = .seconds(10) }
        let connection = try await NATSConnection.connect(to: relays.map(\.url) + [frozen.url], options: options)
        #expect(await soon { server.clients.count == 1 }, "the attempts that have lost are closed")
        await connection.close()
        extendLifetime((relays, frozen))
      }

      @Test func anAttemptThatIsHitByAnothersDeadlineStartsAgain() async throws {
        let server = try Server()
        server.stop()
        let impostor = try Impostor(port: server.port)
        let hasty = Task { await refusal { try await server.connect { $0.timeout = .seconds(1) } } }
        let first = try impostor.greet()
        let patient = Task { try await server.connect() }
        let second = try impostor.greet()
        try impostor.close()
        try server.start()
        #expect(first.isHungUp())
        #expect(await hasty.value?.kind == .timedOut)
        // A later C client keeps its own deadline, and then nobody is hit.
        second.admit()
        #expect(try await patient.value.state.value == .connected)
        extendLifetime((server, second))
      }

      @Test func aServerThatAcceptsAndHangsUpIsNotTriedAgainBeforeTheDelay() async throws {
        let servers = [try Server("max_subscriptions: 1"), try Server("max_subscriptions: 1")]
        let connection = try await NATSConnection.connect(
          to: servers.map(\.url), options: .patient { $0.reconnectDelay = .seconds(3600) })
        let problems = connection.problems.log()
        _ = try connection.numbers.events(keys: ["a", "b"]).log()
        #expect(await soon { problems.value.count == 2 })
        await connection.close()
        #expect(servers.map(\.connectionsEver) == [1, 1])
      }

      @Test func waitingForAServerEndsWithOneOrWithARefusalOrByCancelling() async throws {
        let server = try Server()
        server.stop()
        let impostor = try Impostor(port: server.port)
        func connect(token: String) -> Task<NATSConnection, any Error> {
          Task { try await server.connect { ($0.waitsForServer, $0.timeout, $0.token) = (true, .seconds(1), token) } }
        }
        let right = connect(token: "right")
        #expect(try impostor.greet().isHungUp(), "the timeout has passed")
        try impostor.close()
        let (wrong, cancelled) = (connect(token: "wrong"), connect(token: "right"))
        cancelled.cancel()
        await #expect(throws: CancellationError.self) { try await cancelled.value }
        try server.start("authorization { token: right }")
        #expect(try await right.value.state.value == .connected)
        #expect(await refusal { try await wrong.value }?.kind == .unauthorized)
        #expect(await soon { server.clients.count == 1 })
        extendLifetime(right)
      }

      @Test func theServerShowsTheName() async throws {
        let (server, name) = (try Server(), "till \"7\"\r\n\\é")
        let connection = try await server.connect { $0.name = name }
        #expect(server.clientNames == [name])
        extendLifetime(connection)
      }

      /// One signature in 256 is garbled, so without a second try this fails 49 times in 50.
      @Test func aCredentialsFileIsAcceptedEveryTime() async throws {
        let (server, folder) = (try Server(Credentials.configuration), try Folder())
        let path = folder.path + "/user.creds"
        try Credentials.file.write(toFile: path, atomically: true, encoding: .utf8)
        try await withThrowingDiscardingTaskGroup { group in
          for _ in 0..<4 {
            group.addTask { for _ in 0..<250 { await (try server.connect { $0.credentialsFile = path }).close() } }
          }
        }
        #expect(await refusal { try await server.connect() }?.kind == .unauthorized)
        extendLifetime(folder)
      }
    }
  }
#endif
