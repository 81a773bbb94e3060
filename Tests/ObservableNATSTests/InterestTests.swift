#if NATS && os(Linux)
  import Foundation
  import Observable
  import TestSupport
  import Testing

  @testable import ObservableNATS

  extension Bridge {
    struct InterestTests {
      @Test func theServerIsAskedOnlyForWhatIsObserved() async throws {
        let server = try Server()
        let connection = try await server.connect()
        let tokens = try [
          connection.numbers.events(key: "a").subscribe { _ in },
          connection.numbers.events(keys: ["a", "b"]).subscribe { _ in },
          connection.numbers.events.subscribe { _ in },
        ]
        #expect(await soon { server.clients == [["n.*", "n.a", "n.b"]] })
        for (token, left) in zip(tokens, [["n.*", "n.a", "n.b"], ["n.*"], []]) {
          token.cancel()
          try await connection.flush()
          #expect(server.clients == [left])
        }
      }

      @Test func flushCoversASubscriptionWhileOtherThreadsComeAndGo() async throws {
        let server = try Server()
        let (connection, stranger, isDone) = (try await server.connect(), server.stranger(), Locked(false))
        let numbers = try connection.numbers
        let churn = (0..<3).map { _ in
          Worker { while !isDone.value { numbers.events(keys: (0..<20).map { "\($0)" }).subscribe { _ in }.cancel() } }
        }
        for round in 0..<100 {
          let key = round.isMultiple(of: 2) ? "\(round % 20)" : "own\(round)"
          let stream = numbers.events(key: key).values()
          try await connection.flush()
          stranger.exchange("PUB n.\(key) 1\r\n1\r\n")
          guard (try? await stream.next(timeout: .seconds(10))) == 1 else {
            Issue.record("The server lacked \(key) after a flush")
            break
          }
        }
        isDone.value = true
        for worker in churn { worker.join() }
        #expect(await soon { server.clients == [[], []] })
        extendLifetime((connection, stranger))
      }

      @Test func aSubscriptionThatDemandWouldNeverAnnounceComesAndGoes() {
        let (router, gate) = (Router(), Gate())
        let interests = Interests(router: router)
        let demand = router.demand.subscribe {
          if $0.key != "hold" {
            interests.note($0.key, isObserved: $0.isObserved)
          } else if $0.isObserved {
            gate.pass()
          }
        }
        let announcer = Worker { router.subscribe(key: "hold") { _ in }.cancel() }
        gate.waitForArrival()
        let token = router.subscribe(key: "n.a") { _ in }
        #expect(interests.update(everything: true).added.contains("n.a"))
        token.cancel()
        gate.open()
        announcer.join()
        #expect(eventually { interests.update(everything: false).removed.contains("n.a") })
        demand.cancel()
      }

      @Test func subscriptionsReturnToZeroAfterALongHistory() async throws {
        let pair = try await Pair()
        for round in 0..<5 {
          let token = try pair.there.emitter(Int.self, subject: "s\(round)").events(keys: (0..<4000).map(String.init))
            .subscribe { _ in }
          try await pair.there.flush()
          #expect(pair.server.clients.joined().count == 4000)
          token.cancel()
        }
        #expect(await soon { pair.server.clients == [[], []] })
        try await pair.here.catchUp(pair.there)
      }
    }
  }
#endif
