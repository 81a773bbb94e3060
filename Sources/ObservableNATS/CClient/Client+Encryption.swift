#if NATS
  import Foundation
  import Synchronization

  extension Client {
    /// Watches the TLS session that the C client begins on this thread, from `init` to `end`.
    ///
    /// The C client shows nothing of a connection until that is made. But OpenSSL tells of each new session on the thread
    /// that makes it, and a session knows its socket. Sessions of other threads are left as they are.
    final class Encryption: Sendable {
      /// For each thread that is connecting.
      private static let attempts: Mutex<[pthread_t: Encryption]> = Mutex([:])
      private static var current: Encryption? { attempts.withLock { $0[pthread_self()] } }

      /// Whether the C client has an OpenSSL that can be reached.
      static let isWatched: Bool = {
        let didMake: OpenSSL.BirthHandler = { session, _, _, _, _, _ in
          if Encryption.current != nil { OpenSSL.shared?.onStep(session) { Encryption.didStep($0, $1, $2) } }
        }
        return OpenSSL.shared?.onBirth(OpenSSL.sessionClass, 0, nil, didMake, nil, nil) ?? -1 >= 0
      }()

      /// Keeps OpenSSL from freeing itself when the process exits, while threads may still use it. It must come before
      /// OpenSSL's first use, which the C client makes even without TLS.
      static func prepare() { _ = OpenSSL.shared?.start(OpenSSL.noExitHandler, nil) }

      /// A copy of the descriptor, which stays this socket when the C client closes its own.
      private let socket: Mutex<Int32?> = Mutex(nil)

      init() {
        if Self.isWatched { Self.attempts.withLock { $0[pthread_self()] = self } }
      }

      var hasBegun: Bool { socket.withLock { $0 != nil } }

      func end() {
        Self.attempts.withLock { $0[pthread_self()] = nil }
        setSocket(nil)
      }

      /// Any thread may call it. It returns `false` if TLS has not begun.
      func shutDown() -> Bool { socket.withLock { $0.map { shutdown($0, Int32(SHUT_RDWR)) } != nil } }

      private func setSocket(_ new: Int32?) {
        socket.withLock {
          if let old = $0 { _ = Foundation.close(old) }
          $0 = new
        }
      }

      private static func didStep(_ session: OpaquePointer?, _ step: Int32, _: Int32) {
        guard step == OpenSSL.handshakeStart, let openSSL = OpenSSL.shared, let current else { return }
        let copy = fcntl(openSSL.socket(session), F_DUPFD_CLOEXEC, 0)
        current.setSocket(copy < 0 ? nil : copy)
        // After a corrupt record every read fails, and the C client tries again for ever unless it reads an end. OpenSSL
        // answers such a record with an alert, and tells of that even if it cannot be sent.
        openSSL.onRecord(session) { isOutgoing, _, part, bytes, count, session, _ in
          guard isOutgoing == 1, OpenSSL.partsWithType.contains(part), count > 0, bytes?.pointee == OpenSSL.alert
          else { return }
          OpenSSL.shared?.setShutdown(session, OpenSSL.bothWays)
        }
      }
    }
  }

  /// Its functions are looked up in the process, so they are those that the C client has loaded.
  private struct OpenSSL {
    typealias Pointer = OpaquePointer?
    typealias BirthHandler = @convention(c) (Pointer, Pointer, Pointer, Int32, Int, Pointer) -> Void
    typealias StepHandler = @convention(c) (Pointer, Int32, Int32) -> Void
    typealias RecordHandler = @convention(c) (Int32, Int32, Int32, UnsafePointer<UInt8>?, Int, Pointer, Pointer) -> Void

    private struct Missing: Error {}

    static let shared: OpenSSL? = try? OpenSSL()
    /// `CRYPTO_EX_INDEX_SSL`, `SSL_CB_HANDSHAKE_START`, and `SSL_SENT_SHUTDOWN | SSL_RECEIVED_SHUTDOWN`.
    static let (sessionClass, handshakeStart, bothWays): (Int32, Int32, Int32) = (0, 0x10, 3)
    /// `SSL3_RT_HEADER` and `SSL3_RT_INNER_CONTENT_TYPE`. Each starts with the record's type.
    static let partsWithType: ClosedRange<Int32> = 0x100...0x101
    /// `SSL3_RT_ALERT`.
    static let alert: UInt8 = 21
    /// `OPENSSL_INIT_NO_ATEXIT`.
    static let noExitHandler: UInt64 = 0x80000

    let start: @convention(c) (UInt64, Pointer) -> Int32
    let onBirth: @convention(c) (Int32, Int, Pointer, BirthHandler, Pointer, Pointer) -> Int32
    let onStep: @convention(c) (Pointer, StepHandler) -> Void
    let onRecord: @convention(c) (Pointer, RecordHandler) -> Void
    let socket: @convention(c) (Pointer) -> Int32
    let setShutdown: @convention(c) (Pointer, Int32) -> Void

    private init() throws {
      let process = dlopen(nil, RTLD_LAZY)
      func function<Function>(_ name: String) throws -> Function {
        guard let address = dlsym(process, name) else { throw Missing() }
        return unsafeBitCast(address, to: Function.self)
      }
      start = try function("OPENSSL_init_crypto")
      onBirth = try function("CRYPTO_get_ex_new_index")
      onStep = try function("SSL_set_info_callback")
      onRecord = try function("SSL_set_msg_callback")
      socket = try function("SSL_get_fd")
      setShutdown = try function("SSL_set_shutdown")
    }
  }
#endif
