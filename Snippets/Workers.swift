// A pool of workers that share jobs, show who is there, and shut down without losing one. Start `nats-server -js`, and then:
//   swift run --traits NATS,ConcurrencyKit Workers nats://127.0.0.1:4222
import Foundation
import Observable

#if NATS
  import ObservableNATS

  /// Each would be a process of its own.
  actor Worker {
    private let connection: NATSConnection
    private var seat: ObserverToken?

    init(server: String) async throws { connection = try await NATSConnection.connect(to: [server]) }

    func start(name: String) async throws {
      let numbers = try connection.emitter(Int.self, subject: "squares")
      numbers.events(key: "job", group: "workers").subscribe(on: self) { _, job in
        try? numbers.send(job * job, key: "result")
      }
      try await connection.flush()  // Whoever sees this worker may send at once.
      seat = try await connection.presence(String.self, bucket: "workers").hold("ready", key: name)
    }

    /// It takes no new job, answers those that it has, and leaves the list.
    func stop() async { await connection.close() }
  }

  func run(server: String) async throws {
    let office = try await NATSConnection.connect(to: [server])
    let present = try await office.presence(String.self, bucket: "workers").contents
    let headcount = ReadOnlyValue.computed { present.count }
    let numbers = try office.emitter(Int.self, subject: "squares")
    let results = numbers.events(key: "result").prefix(600).values()

    var workers: [Worker] = []
    for name in ["ann", "bob", "cy"] {
      workers.append(try await Worker(server: server))
      try await workers.last!.start(name: name)
    }
    for await count in headcount.values where count == 3 { break }
    print(present.count, "workers")

    // The first two leave while jobs are on their way to them.
    for (round, worker) in workers.enumerated() {
      for job in 0..<200 { try numbers.send(round * 200 + job, key: "job") }
      if round == 2 { try await office.flush() }
      await worker.stop()
    }
    var squares: Set<Int> = []
    for await square in results { squares.insert(square) }
    print(squares.count, "jobs done, each once")

    for await count in headcount.values where count == 0 { break }
    print(present.count, "left")
    await office.close()
  }

  do {
    try await run(server: CommandLine.arguments.dropFirst().first ?? "nats://127.0.0.1:4222")
  } catch {
    FileHandle.standardError.write(Data("error: \(error)\n".utf8))
    exit(1)
  }
#else
  FileHandle.standardError.write(Data("error: run it with --traits NATS,ConcurrencyKit\n".utf8))
  exit(1)
#endif
