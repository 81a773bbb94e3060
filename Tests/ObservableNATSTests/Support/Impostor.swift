#if NATS && os(Linux)
  import Foundation
  import ObservableNATS
  import Testing

  /// A port of the loopback address, where a test plays a peer that misbehaves as no real server can be made to.
  final class Impostor: Sendable {
    private let socket: FileHandle
    let port: Int

    var url: String { "nats://127.0.0.1:\(port)" }

    /// It can take a stopped server's port.
    init(port: Int = 0, lastByte: UInt32 = 1) throws {
      let reserved = try ReservedPort(port, lastByte: lastByte)
      (socket, self.port) = (reserved.socket, reserved.number)
      try #require(listen(socket.fileDescriptor, 16) == 0)
    }

    func accept() throws -> FileHandle {
      try #require(socket.becomesReadable())
      return FileHandle(fileDescriptor: Glibc.accept(socket.fileDescriptor, nil, nil), closeOnDealloc: true)
    }

    /// Accepts the next client, and greets it. `extra` goes into the greeting.
    func greet(_ extra: String = "") throws -> FileHandle {
      let client = try accept()
      client.write("INFO {\(extra)\"server_id\":\"x\",\"version\":\"2.9.10\",\"proto\":1,\"max_payload\":1024}\r\n")
      return client
    }

    /// A connection to it that has been admitted, and this side of it.
    func connect(_ change: (inout NATSOptions) -> Void) async throws -> (NATSConnection, FileHandle) {
      let options = NATSOptions.patient(change)
      let connecting = Task { try await NATSConnection.connect(to: [url], options: options) }
      let peer = try greet()
      peer.admit()
      return (try await connecting.value, peer)
    }

    /// Ends a wait in `accept`.
    func shutDown() { shutdown(socket.fileDescriptor, Int32(SHUT_RDWR)) }

    func acceptOrEnd() -> Int32 { Glibc.accept(socket.fileDescriptor, nil, nil) }

    func close() throws { try socket.close() }
  }

  extension FileHandle {
    /// A socket on which `call` has succeeded, for that port of the loopback address.
    static func loopback(port: Int, lastByte: UInt32 = 1, _ call: (Int32, UnsafePointer<sockaddr>, socklen_t) -> Int32)
      -> FileHandle
    {
      let socket = socket(AF_INET, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
      var address = sockaddr_in()
      (address.sin_family, address.sin_port) = (sa_family_t(AF_INET), UInt16(port).bigEndian)
      address.sin_addr.s_addr = (INADDR_LOOPBACK - 1 + lastByte).bigEndian
      let result = withUnsafeBytes(of: address) {
        call(socket, $0.baseAddress!.assumingMemoryBound(to: sockaddr.self), socklen_t($0.count))
      }
      precondition(result == 0, "Port \(port) cannot be used")
      return FileHandle(fileDescriptor: socket, closeOnDealloc: true)
    }

    /// Answers the two pings with which a client finishes connecting, unless it has hung up.
    func admit() {
      for _ in 0..<2 where read(through: "PING\r\n") != "" { try? write(contentsOf: Data("PONG\r\n".utf8)) }
    }

    /// Discards what comes, and tells whether the other side hangs up.
    func isHungUp() -> Bool {
      var buffer = [UInt8](repeating: 0, count: 4096)
      while becomesReadable() { if Glibc.read(fileDescriptor, &buffer, 4096) <= 0 { return true } }
      return false
    }
  }
#endif
