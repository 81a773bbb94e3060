#if NATS && os(Linux)
  import Foundation
  import Testing

  /// A port of the loopback address. While this lives, the kernel picks it for no other socket, but a server may ask for it
  /// by number. It refuses connections until someone listens.
  final class ReservedPort: Sendable {
    let socket: FileHandle
    let number: Int

    /// With 0, the kernel chooses.
    init(_ wanted: Int = 0, lastByte: UInt32 = 1) throws {
      socket = .loopback(port: wanted, lastByte: lastByte) { socket, address, size in
        var on: Int32 = 1
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, 4)
        return bind(socket, address, size)
      }
      var (address, size) = (sockaddr_in(), socklen_t(MemoryLayout<sockaddr_in>.size))
      let status = withUnsafeMutableBytes(of: &address) { [socket] in
        getsockname(socket.fileDescriptor, $0.baseAddress!.assumingMemoryBound(to: sockaddr.self), &size)
      }
      try #require(status == 0)
      number = Int(address.sin_port.bigEndian)
    }
  }
#endif
