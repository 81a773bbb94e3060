#if NATS
  import CNATS
  import Foundation
  import Observable
  import ObservableNATS

  /// One process's end of a measurement. It sends on one key of a subject, and listens to another.
  protocol Link: Sendable {
    func send(_ tick: Tick)
    /// Returns when the server has the subscription.
    func listen(_ handler: @escaping @Sendable (Tick) -> Void) async throws
  }

  struct BridgeLink: Link {
    private let connection: NATSConnection
    private let emitter: NATSEmitter<Tick>
    private let keys: (out: String, in: String)

    init(url: String, subject: String, keys: (out: String, in: String), format: Format) async throws {
      connection = try await NATSConnection.connect(to: [url])
      connection.problems.subscribe { stop("\($0)") }.detach()
      emitter =
        format == .json
        ? try connection.emitter(Tick.self, subject: subject)
        : try connection.emitter(
          Tick.self, subject: subject, encode: { try format.encode($0) }, decode: { try format.decode($0) })
      self.keys = keys
    }

    func send(_ tick: Tick) {
      do { try emitter.send(tick, key: keys.out) } catch { stop("\(error)") }
    }

    func listen(_ handler: @escaping @Sendable (Tick) -> Void) async throws {
      emitter.events(key: keys.in).subscribe(handler).detach()
      try await connection.flush()
    }
  }

  /// The C client by hand: a subject made once, a thread for the subscription, and no copy of the payload.
  final class BareLink: Link, @unchecked Sendable {
    private var connection: OpaquePointer?
    private let subjects: (out: String, in: String)
    private let format: Format
    private var handler: (Tick) -> Void = { _ in }

    /// Sending at once gives the best round trip, and buffering the best rate.
    init(url: String, subject: String, keys: (out: String, in: String), format: Format, sendsAtOnce: Bool) {
      (subjects, self.format) = (("\(subject).\(keys.out)", "\(subject).\(keys.in)"), format)
      var options: OpaquePointer?
      check(natsOptions_Create(&options))
      check(natsOptions_SetURL(options, url))
      check(natsOptions_SetSendAsap(options, sendsAtOnce))
      check(natsConnection_Connect(&connection, options))
      natsOptions_Destroy(options)
    }

    func send(_ tick: Tick) {
      guard let data = try? format.encode(tick) else { stop("a tick cannot be encoded") }
      check(data.withUnsafeBytes { natsConnection_Publish(connection, subjects.out, $0.baseAddress, Int32($0.count)) })
    }

    func listen(_ handler: @escaping @Sendable (Tick) -> Void) {
      self.handler = handler
      let receive: natsMsgHandler = { _, _, message, context in
        let link = Unmanaged<BareLink>.fromOpaque(context!).takeUnretainedValue()
        let bytes = UnsafeMutableRawPointer(mutating: natsMsg_GetData(message)!)
        let data = Data(bytesNoCopy: bytes, count: Int(natsMsg_GetDataLength(message)), deallocator: .none)
        guard let tick = try? link.format.decode(data) else { stop("a tick cannot be decoded") }
        link.handler(tick)
        natsMsg_Destroy(message)
      }
      var subscription: OpaquePointer?
      check(
        natsConnection_Subscribe(
          &subscription, connection, subjects.in, receive, Unmanaged.passRetained(self).toOpaque()))
      check(natsConnection_Flush(connection))
    }
  }

  func check(_ status: natsStatus) {
    if status != NATS_OK { stop(String(cString: natsStatus_GetText(status))) }
  }
#endif
