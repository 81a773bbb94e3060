#if NATS && os(Linux)
  import Foundation
  import Observable
  import ObservableNATS
  import TestSupport
  import Testing

  /// One at a time, since they block threads and each starts servers.
  @Suite(.serialized) enum Bridge {}

  actor Owner {}

  /// The bridge's error, if the body throws one.
  func refusal<T>(_ body: () async throws -> T) async -> NATSError? {
    do { _ = try await body() } catch { return error as? NATSError }
    return nil
  }

  /// How many threads (`task`) or descriptors (`fd`) this process has.
  func countInProcess(_ folder: String) -> Int {
    (try? FileManager.default.contentsOfDirectory(atPath: "/proc/self/" + folder).count) ?? .max
  }

  extension Log<NATSError> {
    /// The sum of the first figures of the reports of drops.
    var droppedCount: Int {
      value.filter { $0.kind == .slowConsumer }.map { Int($0.description.split { !$0.isNumber }[0])! }.reduce(0, +)
    }
  }

  extension NATSOptions {
    /// For a busy machine.
    static func patient(_ change: (inout NATSOptions) -> Void = { _ in }) -> NATSOptions {
      var options = NATSOptions()
      (options.timeout, options.reconnectDelay) = (.seconds(30), .milliseconds(20))
      change(&options)
      return options
    }
  }

  extension Events {
    func log() -> Log<Value> {
      let log = Log<Value>()
      subscribe { log.add($0) }.detach()
      return log
    }
  }

  extension NATSConnection {
    var numbers: NATSEmitter<Int> { get throws { try emitter(Int.self, subject: "n") } }

    var bytes: NATSEmitter<Data> { get throws { try emitter(Data.self, subject: "b", encode: { $0 }, decode: { $0 }) } }

    var stock: NATSDictionary<Int> { get async throws { try await dictionary(Int.self, bucket: "stock") } }

    func reaches(_ wanted: State) async -> Bool { await soon { state.value == wanted } }

    /// Returns when the other's immediate handlers have had all that this one sent, so a test can tell what did not come.
    func catchUp(_ other: NATSConnection) async throws {
      let marks = try other.emitter(Bool.self, subject: "mark").events(key: "").values()
      try await other.flush()
      try emitter(Bool.self, subject: "mark").send(true, key: "")
      try #require(try await marks.next(timeout: .seconds(30)) == true)
    }
  }

  extension NATSDictionary {
    /// The keys of the contents, and then those of each change.
    var changedKeys: Log<[String]> { contents.changes.map { $0.map(\.key).sorted() }.log() }
  }

  /// A server with two connections.
  struct Pair {
    let server: Server
    let here: NATSConnection
    let there: NATSConnection

    init(_ configuration: String = "", _ change: (inout NATSOptions) -> Void = { _ in }) async throws {
      server = try Server(configuration)
      (here, there) = (try await server.connect(change), try await server.connect(change))
    }

    func stopServer() async throws {
      server.stop()
      for connection in [here, there] { try #require(await connection.reaches(.reconnecting)) }
    }
  }
#endif
