#if NATS && os(Linux)
  import Foundation
  import Observable
  import TestSupport
  import Testing

  @testable import ObservableNATS

  extension Bridge {
    /// Promise: Connections.
    struct ClosingTests {
      @Test func handlersFinishWhatHasArrivedAndTheirRepliesGoOut() async throws {
        let (pair, owner, gate) = (try await Pair(), Owner(), TaskGate())
        let (numbers, replies) = (try pair.here.numbers, try pair.there.numbers.events(key: "reply").log())
        numbers.events(key: "job").subscribe(on: owner) { _, job in
          await gate.pass()
          try? numbers.send(job, key: "reply")
        }
        for connection in [pair.here, pair.there] { try await connection.flush() }
        for job in 0..<100 { try pair.there.numbers.send(job, key: "job") }
        try await pair.there.flush()
        let closing = Task { [here = pair.here] in await here.close() }
        #expect(await soon { !pair.server.clients.joined().contains("n.job") })
        gate.open()
        await closing.value
        await pair.there.close()
        #expect(replies.value == Array(0..<100))
        extendLifetime(owner)
      }

      /// The handlers' pace is the subject here. Together they take three times the timeout.
      @Test(arguments: [true, false])
      func itWaitsAsLongAsThereIsProgress(isImmediate: Bool) async throws {
        let (pair, handled) = (try await Pair { $0.timeout = .seconds(1) }, Locked(0))
        let (jobs, problems) = (try pair.here.numbers.events(key: "a"), pair.here.problems.log())
        let token = jobs.subscribe(delivery: isImmediate ? .immediate : .queue(DispatchQueue(label: "slow"))) { _ in
          usleep(50_000)
          handled.increment()
        }
        try await pair.here.flush()
        pair.server.stranger().exchange(String(repeating: "PUB n.a 1\r\n1\r\n", count: 60))
        await pair.here.close()
        #expect(handled.value == 60 && problems.value.isEmpty)
        extendLifetime(token)
      }

      @Test func itGivesUpOnAStuckHandlerThoughOthersAreBusyAndSaysWhatWasLeft() async throws {
        let (server, owners, gate) = (try Server(), [Owner(), Owner()], TaskGate())
        let connection = try await server.connect { $0.timeout = .seconds(1) }
        let (numbers, problems) = (try connection.numbers, connection.problems.log())
        numbers.events(key: "stuck").subscribe(on: owners[0]) { _, _ in await gate.pass() }
        numbers.events(key: "busy").subscribe(on: owners[1]) { try? numbers.send($1, key: "busy") }
        for value in 0..<8 { try numbers.send(value, key: "stuck") }
        try numbers.send(0, key: "busy")
        await connection.close()
        #expect(
          problems.value.contains { $0.kind == .timedOut && "\($0)".hasSuffix("with 7 values left in mailboxes") })
        gate.open()
        extendLifetime((server, owners))
      }

      @Test func allThatWasAcceptedCrossesASlowLinkThoughThatTakesLongerThanTheTimeout() async throws {
        let server = try Server()
        let (relay, near) = (try Relay(to: server.port, delay: 0.15), try await server.connect())
        let far = try await NATSConnection.connect(to: [relay.url], options: .patient { $0.timeout = .seconds(2) })
        let (heard, problems) = (try near.bytes.events(key: "a").map(\.count).log(), far.problems.log())
        try await near.flush()
        for _ in 0..<1500 { #expect(eventually { (try? far.bytes.send(Data(count: 5000), key: "a")) != nil }) }
        for connection in [far, near] { await connection.close() }
        #expect(heard.value.count == 1500 && problems.value.isEmpty)
        extendLifetime((server, relay))
      }

      @Test func theWindowGrowsOnlyWithDistance() {
        func fill(_ window: inout SendWindow, roundTrip: Int) -> Int {
          while !window.isFull { window.unconfirmedBytes += 1024 }
          defer { window.confirm(after: .milliseconds(roundTrip)) }
          return window.unconfirmedBytes >> 10
        }
        var (near, far) = (SendWindow(), SendWindow())
        #expect([1, 40, 40, 40].map { fill(&near, roundTrip: $0) } == [256, 256, 256, 256])
        #expect(
          [300, 310, 320, 330, 2000, 900].map { fill(&far, roundTrip: $0) } == [256, 512, 1024, 2048, 2048, 1024])
      }
    }
  }
#endif
