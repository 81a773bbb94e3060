#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    /// Promise: Delivery.
    struct GroupTests {
      @Test func threeMembersShareAHundredThousandJobs() async throws {
        let pair = try await Pair()
        let third = try await pair.server.connect()
        // The first is on the sender's own connection, and the last takes every key.
        let shares = try [
          pair.here.numbers.events(key: "a", group: "g").log(), pair.there.numbers.events(key: "a", group: "g").log(),
          third.numbers.events(group: "g").filter { $0.key == "a" }.map(\.value).log(),
        ]
        let others = try [
          pair.here.numbers.events(key: "a").log(), third.numbers.events(key: "a", group: "eu.g").log(),
        ]
        for connection in [pair.there, third] { try await connection.flush() }
        let numbers = try pair.here.numbers
        for job in 0..<100_000 { #expect(eventually { (try? numbers.send(job, key: "a")) != nil }) }
        for connection in [pair.here, pair.there, third] { await connection.close() }
        #expect(shares.flatMap(\.value).sorted() == Array(0..<100_000))
        #expect(shares.allSatisfy { $0.value.count > 10_000 && $0.value == $0.value.sorted() })
        #expect(others.allSatisfy { $0.value == Array(0..<100_000) })
      }

      @Test func aMemberGetsWhatItsConnectionSendsNextWithoutAFlush() async throws {
        let server = try Server()
        let numbers = try await server.connect().numbers
        for round in 0..<20 {
          let jobs = numbers.events(key: "\(round)", group: "g").values()
          try numbers.send(round, key: "\(round)")
          #expect(try await jobs.next(timeout: .seconds(30)) == round)
        }
        #expect(await soon { server.clients == [[], []] })
        extendLifetime(numbers)
      }

      enum Leaving: CaseIterable { case finishing, closing, cancelling }

      @Test(arguments: [Leaving.finishing, .closing])
      func aMemberThatLeavesGetsWhatItsConnectionSentBefore(leaving: Leaving) async throws {
        let server = try Server()
        for round in 0..<20 {
          let (connection, jobs) = (try await server.connect(), Log<Int>())
          let numbers = try connection.numbers
          let token = numbers.events(key: "a", group: "g").subscribe { jobs.add($0) }
          if round.isMultiple(of: 2) { try await connection.flush() }
          for job in 0..<500 { try numbers.send(job, key: "a") }
          if leaving == .finishing {
            token.finish()
            await token.drain()
          } else {
            await connection.close()
          }
          try #require(jobs.value.count == 500)
          await connection.close()
          extendLifetime(token)
        }
      }

      @Test(arguments: Leaving.allCases)
      func aMemberThatLeavesUnderAFloodLosesNoJobUnreported(leaving: Leaving) async throws {
        let (pair, isDone, sent) = (try await Pair(), Locked(false), Locked(0))
        let (handled, numbers) = (Log<Int>(), try pair.here.numbers)
        try pair.there.numbers.events(key: "a", group: "g").subscribe { handled.add($0) }.detach()
        try await pair.there.flush()
        let flood = Worker {
          while !isDone.value { if (try? numbers.send(sent.value, key: "a")) != nil { sent.increment() } }
        }
        var (problems, late): ([Log<NATSError>], Int) = ([], 0)
        for _ in 0..<10 {
          let (worker, own) = (try await pair.server.connect(), Locked(0))
          problems.append(worker.problems.log())
          let token = try worker.numbers.events(key: "a", group: "g").subscribe {
            handled.add($0)
            own.increment()
          }
          try #require(await soon { own.value > 0 })
          if leaving == .finishing { token.finish() } else if leaving == .cancelling { token.cancel() }
          if leaving != .closing { await token.drain() }
          let count = own.value
          await worker.close()
          if leaving != .closing { late += own.value - count }
          extendLifetime(token)
        }
        isDone.value = true
        flood.join()
        for connection in [pair.here, pair.there] { await connection.close() }
        let dropped = problems.map(\.droppedCount).reduce(0, +)
        #expect(Set(handled.value).count == handled.value.count && late == 0)
        // A cancel may also come between the decoding and the call.
        #expect((0...(leaving == .cancelling ? 10 : 0)).contains(sent.value - handled.value.count - dropped))
        #expect(dropped == 0 || leaving == .cancelling)
      }

      @Test func jobsThatComeInTheMiddleOfACancelAreReportedAsDropped() async throws {
        let (pair, calling, releasing) = (try await Pair(), Gate(), Gate())
        let (numbers, problems) = (try pair.here.numbers, pair.there.problems.log())
        // The cancel gets as far as releasing job 1, which waits behind job 0.
        let token = try pair.there.numbers.events(key: "a", group: "g")
          .map { job in OnRelease { if job == 1 { releasing.pass() } } }
          .subscribe(on: DispatchQueue(label: "jobs")) { _ in calling.pass() }
        try await pair.there.flush()
        for job in 0..<3 { try numbers.send(job, key: "a") }
        await offThePool { calling.waitForArrival() }
        try #require(await soon { token.pendingCount == 2 })
        let cancel = Worker { token.cancel() }
        await offThePool { releasing.waitForArrival() }
        for job in 3..<103 { try numbers.send(job, key: "a") }
        #expect(await soon { problems.droppedCount == 100 })
        for gate in [releasing, calling] { gate.open() }
        cancel.join()
        #expect(token.droppedCount == 2)
      }

      @Test func itIsStillAGroupAfterARestart() async throws {
        let pair = try await Pair()
        let shares = try [pair.here, pair.there].map { try $0.numbers.events(key: "a", group: "g").log() }
        try await pair.stopServer()
        try pair.server.start()
        for connection in [pair.here, pair.there] { try await connection.flush() }
        for job in 0..<500 { try pair.here.numbers.send(job, key: "a") }
        for connection in [pair.here, pair.there] { await connection.close() }
        #expect(shares.flatMap(\.value).sorted() == Array(0..<500) && shares.allSatisfy { !$0.value.isEmpty })
      }

      @Test func aBadNameIsReportedAndEndsItsSubscription() async throws {
        let server = try Server()
        let connection = try await server.connect()
        let (numbers, problems) = (try connection.numbers, connection.problems.log())
        let names = ["", "a b", "a..b", "*", ">", "a\r\nb", "é", String(repeating: "g", count: 4000)]
        for name in names {
          #expect(try await numbers.events(key: "a", group: name).values().next(timeout: .seconds(30)) == nil)
          #expect(try await numbers.events(group: name).values().next(timeout: .seconds(30)) == nil)
        }
        #expect(problems.value.count { $0.description.hasPrefix("The group ") } == 2 * names.count)
        try await connection.flush()
        #expect(server.clients == [[]])
      }
    }
  }
#endif
