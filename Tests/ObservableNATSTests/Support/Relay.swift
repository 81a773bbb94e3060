#if NATS && os(Linux)
  import Foundation
  import TestSupport
  import Testing

  /// A network between clients and a port of the loopback address. It loses nothing until it is cut.
  final class Relay: Sendable {
    private final class Wire: Sendable {
      let ends: [FileHandle]
      /// The names in the servers' greetings, on a route.
      let names = Log<String>()

      init(_ ends: [FileHandle]) { self.ends = ends }

      func cut() { for end in ends { shutdown(end.fileDescriptor, Int32(SHUT_RDWR)) } }
    }

    private let listener: Impostor
    private let wires = Log<Wire>()
    private let isolated = Locked<String?>(nil)

    var port: Int { listener.port }
    var url: String { listener.url }

    /// `delay` is each way, in seconds.
    init(to target: Int, port: Int = 0, delay: Double = 0) throws {
      listener = try Impostor(port: port)
      _ = Worker { [listener, wires, isolated] in
        while case let near = listener.acceptOrEnd(), near >= 0 || errno == EINTR {
          guard near >= 0 else { continue }
          // If the server is down, the first read fails and cuts the wire.
          let far = FileHandle.loopback(port: target) {
            _ = Glibc.connect($0, $1, $2)
            return 0
          }
          let wire = Wire([FileHandle(fileDescriptor: near, closeOnDealloc: true), far])
          wires.add(wire)
          for side in 0...1 { _ = Worker { Self.pump(wire, from: side, delay: delay, isolated: isolated) } }
        }
      }
    }

    deinit {
      listener.shutDown()
      cut()
    }

    func cut() { for wire in wires.with({ exchange(&$0, with: []) }) { wire.cut() } }

    /// The routes of that server stay open and carry nothing. With `nil`, they are cut, so that they are made anew.
    func isolate(_ name: String?) {
      guard let old = isolated.with({ exchange(&$0, with: name) }) else { return }
      for wire in wires.value where wire.names.value.contains(old) { wire.cut() }
    }

    private static func pump(_ wire: Wire, from side: Int, delay: Double, isolated: Locked<String?>) {
      let (line, from, to) = (
        DispatchQueue(label: "relay"), wire.ends[side].fileDescriptor, wire.ends[1 - side].fileDescriptor
      )
      var (on, isNamed, hasLost) = (Int32(1), false, false)
      setsockopt(to, Int32(IPPROTO_TCP), TCP_NODELAY, &on, 4)
      while true {
        let bytes = [UInt8](unsafeUninitializedCapacity: 1 << 16) { $1 = max(0, read(from, $0.baseAddress!, 1 << 16)) }
        if !isNamed,
          let name = String(decoding: bytes.prefix(4000), as: UTF8.self).firstMatch(of: #/"server_name":"(\w+)"/#)
        {
          wire.names.add(String(name.1))
          isNamed = true
        }
        hasLost = hasLost || isolated.value.map(wire.names.value.contains) == true
        if hasLost, !bytes.isEmpty { continue }
        let due = Date() + delay
        line.async {
          Thread.sleep(until: due)
          if bytes.isEmpty || send(to, bytes, bytes.count, Int32(MSG_NOSIGNAL)) != bytes.count { wire.cut() }
        }
        if bytes.isEmpty { return }
      }
    }
  }

  /// Three servers with JetStream and a bucket `stock` on all of them. Their routes go through relays.
  final class Cluster: Sendable {
    let servers: [Server]
    private let ports: [ReservedPort]
    private let relays: [Relay]
    private let configurations: [String]

    init() async throws {
      let ports = try (0..<3).map { _ in try ReservedPort() }
      let relays = try ports.map { try Relay(to: $0.number) }
      (self.ports, self.relays) = (ports, relays)
      configurations = (0..<3).map { index in
        let routes = relays.indices.filter { $0 != index }.map { "\"\(relays[$0].url)\"" }.joined(separator: ",")
        let addresses = "listen: \"127.0.0.1:\(ports[index].number)\", advertise: \"127.0.0.1:\(relays[index].port)\""
        return "server_name: s\(index)\ncluster { name: test, \(addresses), routes: [\(routes)] }\n\(Server.jetStream)"
      }
      servers = try configurations.map { try Server($0) }
      try #require(await soon { servers.contains(where: \.leadsJetStream) })
      try servers[0].make("stock", #""num_replicas":3,"#)
    }

    /// That of the bucket, as that server knows it.
    func leader(asking index: Int = 0) throws -> Int {
      var leader: Int?
      _ = eventually {
        let answer = try? servers[index].insist("$JS.API.STREAM.INFO.KV_stock")
        leader = answer?.firstMatch(of: #/"leader":"s(\d)"/#).flatMap { Int($0.1) }
        return leader != nil
      }
      return try #require(leader)
    }

    func restart(_ index: Int) throws { try servers[index].start(configurations[index]) }

    func isolate(_ index: Int?) { for relay in relays { relay.isolate(index.map { "s\($0)" }) } }
  }
#endif
