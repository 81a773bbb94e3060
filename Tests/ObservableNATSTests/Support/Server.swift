#if NATS && os(Linux)
  import Foundation
  import ObservableNATS
  import TestSupport
  import Testing

  /// A real nats-server on the loopback address.
  final class Server: @unchecked Sendable {
    /// A line of configuration. The store is in the server's folder, and outlives a stop.
    static let jetStream = "jetstream { store_dir: \"FOLDER\" }\n"

    private let folder: Folder
    private let clientPort: ReservedPort
    private var child: Child?
    private var ports: [String: Int] = [:]

    var port: Int { clientPort.number }
    var url: String { "nats://127.0.0.1:\(port)" }

    init(_ configuration: String = "") throws {
      (folder, clientPort) = (try Folder(), try ReservedPort())
      try start(configuration)
    }

    /// Servers that all have routes to each other.
    static func cluster(of count: Int, _ configuration: String = "") async throws -> [Server] {
      var servers: [Server] = []
      let first = try ReservedPort()
      defer { extendLifetime(first) }
      for index in 0..<count {
        // JetStream needs a route, so the first has one to itself.
        let port = index == 0 ? first.number : -1
        let routes = (index == 0 ? [port] : servers.map { $0.ports["cluster"]! }).map { "\"nats://127.0.0.1:\($0)\"" }
        let cluster =
          "cluster { name: test, listen: \"127.0.0.1:\(port)\", routes: [\(routes.joined(separator: ","))] }"
        servers.append(try Server("server_name: s\(index)\n\(cluster)\n\(configuration)"))
      }
      try #require(await soon { servers.allSatisfy { $0.peerCount == count - 1 } })
      return servers
    }

    private var file: String { folder.path + "/server.conf" }

    /// Changes its configuration while it runs.
    func reload(replacing old: String, with new: String) async throws {
      let loaded = report("varz")["config_load_time"] as? String
      try String(contentsOfFile: file, encoding: .utf8).replacing(old, with: new)
        .write(toFile: file, atomically: true, encoding: .utf8)
      child?.signal(SIGHUP)
      try #require(await soon { report("varz")["config_load_time"] as? String != loaded })
    }

    /// After a stop, it takes the same port again.
    func start(_ configuration: String = "") throws {
      try "listen: \"127.0.0.1:\(port)\"\nhttp: \"127.0.0.1:-1\"\n\(configuration)\n"
        .replacing("FOLDER", with: folder.path).write(toFile: file, atomically: true, encoding: .utf8)
      let child = Child(["nats-server", "--config", file, "--ports_file_dir", folder.path])
      self.child = child
      let list = "\(folder.path)/nats-server_\(child.id).ports"
      var urls: [String: [String]]?
      _ = eventually {
        urls = try? JSONDecoder().decode([String: [String]].self, from: Self.contents(of: list))
        return urls != nil || !child.isRunning
      }
      ports = try #require(urls, "nats-server did not start; is it on the PATH?").compactMapValues {
        URL(string: $0[0])?.port
      }
    }

    func stop() { child?.stop() }

    /// Its sockets stay open, and it answers nothing.
    func freeze() {
      child?.signal(SIGSTOP)
      let tasks = "/proc/\(child!.id)/task"
      _ = eventually {
        ((try? FileManager.default.contentsOfDirectory(atPath: tasks)) ?? []).allSatisfy {
          String(decoding: Self.contents(of: "\(tasks)/\($0)/stat"), as: UTF8.self).contains(") T ")
        }
      }
    }

    func thaw() { child?.signal(SIGCONT) }

    /// It takes no new clients, and tells those that it has.
    func enterLameDuckMode() { child?.signal(SIGUSR2) }

    func connect(_ change: (inout NATSOptions) -> Void = { _ in }) async throws -> NATSConnection {
      try await NATSConnection.connect(to: [url], options: .patient(change))
    }

    /// A client that speaks the protocol itself, as a program in another language would.
    func stranger() -> FileHandle {
      let socket = FileHandle.loopback(port: port, Glibc.connect)
      socket.exchange("CONNECT {\"verbose\":false,\"headers\":true}\r\n")
      return socket
    }

    /// Makes a request of JetStream until that agrees, since a cluster needs time for its elections. Returns the answer.
    @discardableResult
    func insist(_ subject: String, _ body: String = "", header: String? = nil) throws -> String {
      let head = header.map { "NATS/1.0\r\n\($0)\r\n\r\n" } ?? ""
      let line = head.isEmpty ? "PUB \(subject) answer" : "HPUB \(subject) answer \(head.utf8.count)"
      var answer = ""
      let hasAgreed = eventually {
        let stranger = stranger()
        stranger.write("SUB answer 1\r\n\(line) \((head + body).utf8.count)\r\n\(head)\(body)\r\n")
        guard stranger.becomesReadable(within: 1000) else { return false }
        answer = stranger.read(through: "}\r\n")
        return !answer.contains("\"error\"")
      }
      try #require(hasAgreed, "\(answer)")
      return answer
    }

    /// Makes a bucket as another client would, with these settings too.
    func make(_ bucket: String, _ settings: String = "") throws {
      let subjects = settings.contains("mirror") ? "" : #""subjects":["$KV.\#(bucket).>"],"#
      try insist(
        "$JS.API.STREAM.CREATE.KV_\(bucket)",
        #"{\#(settings)\#(subjects)"name":"KV_\#(bucket)","max_msgs_per_subject":1,"discard":"new","allow_rollup_hdrs":true}"#
      )
    }

    /// What each client is subscribed to.
    var clients: [[String]] {
      let clients = report("connz?subs=1")["connections"] as? [[String: Any]]
      return clients?.map { ($0["subscriptions_list"] as? [String] ?? []).sorted() } ?? [["no report"]]
    }

    var clientNames: [String] {
      (report("connz")["connections"] as? [[String: Any]] ?? []).compactMap { $0["name"] as? String }
    }

    /// Whether it is the leader of three, and the others have caught up.
    var leadsJetStream: Bool {
      let others = (report("jsz")["meta_cluster"] as? [String: Any])?["replicas"] as? [[String: Any]] ?? []
      return others.count { $0["current"] as? Bool == true } == 2
    }

    var consumerCount: Int? { report("jsz")["consumers"] as? Int }

    var connectionsEver: Int? { report("varz")["total_connections"] as? Int }

    var messagesReceived: Int? { report("varz")["in_msgs"] as? Int }

    /// For each client. It asks the kernel, so the server may be frozen.
    var unreadBytes: [Int] {
      let table = String(decoding: Self.contents(of: "/proc/net/tcp"), as: UTF8.self)
      return table.split(separator: "\n").map { $0.split(separator: " ") }
        .filter { $0[1].hasSuffix(String(format: ":%04X", port)) && $0[3] == "01" }
        .compactMap { Int($0[4].suffix(8), radix: 16) }
    }

    /// From version 2.10 on, a server has several routes to each peer.
    var peerCount: Int {
      Set((report("routez")["routes"] as? [[String: Any]] ?? []).compactMap { $0["remote_id"] as? String }).count
    }

    /// Whether it knows of a subscriber on another server of its cluster.
    func routes(_ subject: String) -> Bool {
      let routes = report("routez?subs=1")["routes"] as? [[String: Any]] ?? []
      return routes.compactMap { $0["subscriptions_list"] as? [String] }.joined().contains(subject)
    }

    private func report(_ page: String) -> [String: Any] {
      let socket = FileHandle.loopback(port: ports["monitoring"]!, Glibc.connect)
      socket.write("GET /\(page) HTTP/1.0\r\n\r\n")
      _ = socket.read(through: "\r\n\r\n")
      return (try? JSONSerialization.jsonObject(with: socket.readToEnd() ?? Data())) as? [String: Any] ?? [:]
    }

    /// `Data(contentsOf:)` leaks on an empty file.
    private static func contents(of path: String) -> Data {
      (try? FileHandle(forReadingAtPath: path)?.readToEnd()) ?? Data()
    }
  }

  extension FileHandle {
    /// Returns what the server has said by the time it has dealt with the commands.
    @discardableResult
    func exchange(_ commands: String = "") -> String {
      write(commands + "PING\r\n")
      return String(decoding: read(through: "PONG\r\n").utf8.dropLast(6), as: UTF8.self).replacing("PING\r\n", with: "")
    }
  }
#endif
