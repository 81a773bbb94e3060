#if NATS
  import CNATS
  import Foundation
  import Synchronization

  extension Client {
    /// Puts a deadline on the C client's handshake.
    ///
    /// The C client waits for ever in a TLS handshake, and spins for ever if its first ping gets no answer. Shutting its
    /// socket down ends both, but it does not say which socket that is. With TLS, `Encryption` finds out. Without, every
    /// *suspect* is shut down at the deadline: a socket to that server, with the options of the C client's handshake, that
    /// is newer than the attempt and that no finished attempt has claimed. An attempt that is hit by mistake starts again.
    enum Handshake {
      /// How many sockets have been shut down. Its lock also orders that with claiming.
      private static let casualties: Mutex<Int> = Mutex(0)

      /// Calls `attempt` with the time that is left. It must `claim` its connection, and then try that out.
      ///
      /// - Returns: Whether the connection has TLS, which a server may ask for by itself.
      static func run(
        to address: Address, requiresTLS: Bool, limit: Duration, _ attempt: (Duration) throws(NATSError) -> Void
      ) throws(NATSError) -> Bool {
        // Until TLS begins, the C client keeps to its own timeout.
        let address = requiresTLS && Encryption.isWatched ? nil : address
        let deadline = ContinuousClock.now + limit
        while true {
          let before = casualties.withLock { $0 }
          do throws(NATSError) {
            return try watch(suspecting: address, limit: max(deadline - .now, .milliseconds(1)), attempt)
          } catch {
            if .now >= deadline { throw .timedOut(after: limit) }
            if casualties.withLock({ $0 }) == before { throw error }
          }
        }
      }

      /// Marks the connection's socket, with an option that the C client leaves off, and keeps it from programs that
      /// this process starts.
      static func claim(_ connection: OpaquePointer?, port: UInt16) {
        var (host, ownPort): (UnsafeMutablePointer<CChar>?, Int32) = (nil, 0)
        guard natsConnection_GetLocalIPAndPort(connection, &host, &ownPort) == NATS_OK else { return }
        free(host)
        casualties.withLock { _ in
          forEachSuspect(port: port) { socket, original, _ in
            guard Self.port(of: socket, getsockname) == UInt16(ownPort) else { return }
            var on: Int32 = 1
            setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, socklen_t(MemoryLayout<Int32>.size))
            _ = fcntl(original, F_SETFD, FD_CLOEXEC)
          }
        }
      }

      private static func watch(
        suspecting address: Address?, limit: Duration, _ attempt: (Duration) throws(NATSError) -> Void
      ) throws(NATSError) -> Bool {
        var older: Set<ino_t> = []
        if let address { forEachSuspect(port: address.port) { older.insert($2) } }
        let queue = DispatchQueue(label: "ObservableNATS.handshake")
        let (timer, encryption) = (DispatchSource.makeTimerSource(queue: queue), Encryption())
        let isFirst = Mutex(true)
        defer { encryption.end() }
        timer.setEventHandler { @Sendable [older] in
          guard !encryption.shutDown(), let address else { return }
          // A name may have meant another host to the C client. So if the attempt outlives the first turn, any host will do.
          let hosts = isFirst.withLock { exchange(&$0, with: false) } ? hosts(named: address.host) : nil
          casualties.withLock { count in
            forEachSuspect(port: address.port) { socket, _, identity in
              guard !older.contains(identity), hosts?.contains(peerHost(of: socket)) ?? true else { return }
              if shutdown(socket, Int32(SHUT_RDWR)) == 0 { count += 1 }
            }
          }
        }
        // The C client's own timeout gets the first turn. It repeats, since a slow name lookup makes the socket late.
        let period: DispatchTimeInterval = .milliseconds(limit.milliseconds + 10)
        timer.schedule(deadline: .now() + period, repeating: period)
        timer.activate()
        defer { timer.cancel() }
        try attempt(limit)
        return encryption.hasBegun
      }

      private static func forEachSuspect(
        port: UInt16, _ body: (_ socket: Int32, _ original: Int32, _ identity: ino_t) -> Void
      ) {
        let listed = try? FileManager.default.contentsOfDirectory(atPath: "/dev/fd").compactMap { Int32($0) }
        for descriptor in listed ?? Array(0..<min(getdtablesize(), 1 << 16)) where isSuspect(descriptor, port: port) {
          // Its owner may close it at any moment, and the number be used again. A copy stays what it is.
          let copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0)
          guard copy >= 0 else { continue }
          var status = stat()
          if isSuspect(copy, port: port), fstat(copy, &status) == 0 { body(copy, descriptor, status.st_ino) }
          _ = Foundation.close(copy)
        }
      }

      private static func isSuspect(_ socket: Int32, port: UInt16) -> Bool {
        guard Self.port(of: socket, getpeername) == port else { return false }
        // It blocks only in a TLS handshake, or once it is connected with the C client's default options.
        if Encryption.isWatched, fcntl(socket, F_GETFL) & O_NONBLOCK == 0 { return false }
        let lingering = option(SO_LINGER, of: socket, linger())
        return lingering.l_onoff != 0 && lingering.l_linger == 0 && option(SO_KEEPALIVE, of: socket, Int32(0)) == 0
      }

      private static func option<Value: BitwiseCopyable>(_ name: Int32, of socket: Int32, _ empty: Value) -> Value {
        var (value, size) = (empty, socklen_t(MemoryLayout<Value>.size))
        getsockopt(socket, SOL_SOCKET, name, &value, &size)
        return value
      }

      private static func hosts(named name: String) -> Set<String> {
        var list: UnsafeMutablePointer<addrinfo>?
        guard getaddrinfo(name.filter { !"[]".contains($0) }, nil, nil, &list) == 0, let list else { return [] }
        defer { freeaddrinfo(list) }
        return Set(
          sequence(first: list, next: \.pointee.ai_next).map { host($0.pointee.ai_addr, $0.pointee.ai_addrlen) })
      }

      private static func peerHost(of socket: Int32) -> String {
        var (address, size) = (sockaddr_in6(), socklen_t(MemoryLayout<sockaddr_in6>.size))
        return withUnsafeMutablePointer(to: &address) {
          $0.withMemoryRebound(to: sockaddr.self, capacity: 1) {
            getpeername(socket, $0, &size) == 0 ? host($0, size) : ""
          }
        }
      }

      private static func host(_ address: UnsafePointer<sockaddr>, _ size: socklen_t) -> String {
        withUnsafeTemporaryAllocation(of: CChar.self, capacity: 64) {
          getnameinfo(address, size, $0.baseAddress, 64, nil, 0, NI_NUMERICHOST) == 0
            ? String(cString: $0.baseAddress!) : ""
        }
      }

      private static func port(
        of socket: Int32, _ ask: (Int32, UnsafeMutablePointer<sockaddr>, UnsafeMutablePointer<socklen_t>) -> Int32
      ) -> UInt16? {
        // An IPv4 address has its port in the same place.
        var (address, size) = (sockaddr_in6(), socklen_t(MemoryLayout<sockaddr_in6>.size))
        let status = withUnsafeMutablePointer(to: &address) {
          $0.withMemoryRebound(to: sockaddr.self, capacity: 1) { ask(socket, $0, &size) }
        }
        let family = Int32(address.sin6_family)
        return status == 0 && (family == AF_INET || family == AF_INET6) ? address.sin6_port.bigEndian : nil
      }
    }
  }
#endif
