#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  extension Bridge {
    struct ClusterTests {
      private static func hasty(_ options: inout NATSOptions) {
        (options.timeout, options.pingInterval) = (.seconds(10), .seconds(2))
      }

      @Test func writesOutlastElectionsAndBucketsOpenWhileAServerIsDown() async throws {
        let cluster = try await Cluster()
        let stock = try await cluster.servers[0].connect { $0.timeout = .seconds(3) }.stock
        for round in 0..<3 {
          try cluster.servers[0].insist("$JS.API.STREAM.LEADER.STEPDOWN.KV_stock")
          // The old leader may take a write and lose it.
          let errors = [
            await refusal { try await stock.set(round, key: "a") },
            await refusal { try await stock.set(round, key: "a") },
          ]
          #expect(errors.allSatisfy { $0 == nil || $0?.kind == .timedOut })
        }
        let leader = try cluster.leader()
        cluster.servers[(leader + 1) % 3].stop()
        let connection = try await cluster.servers[leader].connect()
        try await withThrowingDiscardingTaskGroup { group in
          for _ in 0..<12 { group.addTask { _ = try await connection.stock } }
        }
      }

      @Test(arguments: [false, true])
      func aServerThatIsCutOffIsNoticedBeforeItKnowsItself(isLeader: Bool) async throws {
        let cluster = try await Cluster()
        let lonely = (try cluster.leader() + (isLeader ? 0 : 1)) % 3
        let connection = try await cluster.servers[lonely].connect(Self.hasty)
        var stocks: [NATSDictionary<Int>] = []
        for _ in 0..<30 { stocks.append(try await connection.stock) }
        let advisories = try connection.emitter(
          Data.self, subject: "$JS.EVENT.ADVISORY.STREAM.QUORUM_LOST", encode: { $0 }, decode: { $0 })
        let lostQuorum = advisories.events.log()
        cluster.isolate(lonely)
        #expect(await soon { stocks.allSatisfy { !$0.isCurrent.value } })
        #expect(lostQuorum.value.isEmpty)
      }

      /// It takes half a minute, so only `scripts/test --nats-cluster` asks for it.
      @Test(.enabled(if: ProcessInfo.processInfo.environment["OBSERVABLE_CLUSTER_RUN"] != nil))
      func nothingAcknowledgedIsLostUnderKillsAndAPartition() async throws {
        let (cluster, stored) = (try await Cluster(), Log<String>())
        var (connections, stocks): ([NATSConnection], [NATSDictionary<Int>]) = ([], [])
        for server in cluster.servers {
          connections.append(try await server.connect(Self.hasty))
          stocks.append(try await connections.last!.stock)
        }
        let counters = stocks.map { $0.contents.events(key: "counter").compactMap { $0 }.log() }
        let (jobs, problems) = (
          try connections.map { try $0.numbers.events(key: "job", group: "g").log() },
          connections.map { $0.problems.log() }
        )
        let writers = stocks.enumerated().map { index, stock in
          Task {
            for value in 0... {
              if Task.isCancelled { return }
              if (try? await stock.set(value, key: "\(index).\(value)")) != nil { stored.add("\(index).\(value)") }
              if index == 0 { try? await stock.set(value, key: "counter") }
              try? await Task.sleep(for: .milliseconds(5))
            }
          }
        }
        func recover() async throws {
          try #require(await soon { cluster.servers.allSatisfy { $0.peerCount == 2 } })
          try #require(await soon { cluster.servers.contains(where: \.leadsJetStream) })
          try await awaitWrites()
        }
        func awaitWrites() async throws {
          let count = stored.value.count
          try #require(await soon { stored.value.count > count + 200 })
        }
        for _ in 0..<2 {
          try await recover()
          let leader = try cluster.leader()
          cluster.servers[leader].stop()
          try await awaitWrites()
          try cluster.restart(leader)
        }
        try await recover()
        // The writers stay with the majority, as far as they can.
        let lonely = try #require(
          cluster.servers.indices.min { cluster.servers[$0].clients.count < cluster.servers[$1].clients.count })
        let cutOff = try await cluster.servers[lonely].connect(Self.hasty).stock
        cluster.isolate(lonely)
        try #require(await soon { !cutOff.isCurrent.value })
        try await awaitWrites()
        cluster.isolate(nil)
        try await recover()
        for writer in writers { writer.cancel() }
        for writer in writers { await writer.value }

        let all = stocks + [cutOff]
        #expect(await soon { all.allSatisfy { $0.isCurrent.value && $0.contents.keys.isSuperset(of: stored.value) } })
        let truth = try await cluster.servers[0].connect().stock
        #expect(await soon { all.allSatisfy { $0.contents.snapshot == truth.contents.snapshot } })
        #expect(counters.allSatisfy { $0.value == $0.value.sorted() }, "no key goes back")
        for job in 0..<3000 { try connections[job % 3].numbers.send(job, key: "job") }
        #expect(await soon { jobs.flatMap(\.value).count >= 3000 })
        #expect(jobs.flatMap(\.value).sorted() == Array(0..<3000))
        print("\(stored.value.count) acknowledged writes, \(problems.flatMap(\.value).count) problems")
      }
    }
  }
#endif
