#if NATS
  import CNATS
  import Foundation
  import Observable
  import Synchronization

  /// One connection of the C client. With its extensions, this is the bridge's only unsafe code.
  ///
  /// Any method may block, for the C client holds its lock while it writes and while it reconnects. One queue calls them.
  final class Client: @unchecked Sendable {
    /// These come on threads that the C client shares among all connections, so a handler must not block.
    enum Event: Sendable {
      case arrived(Arrival)
      case disconnected, reconnected, markerPassed
      case failed(NATSError)
      case closed(NATSError?)
    }

    /// A message that is still the C client's. It is valid only during its event.
    struct Arrival: @unchecked Sendable {
      fileprivate let handle: OpaquePointer?
      /// The server sends a copy for each subscription that matches. This tells whose it is.
      let isForEveryKey: Bool

      func copy() -> Message {
        let payload = natsMsg_GetData(handle).map { Data(bytes: $0, count: Int(natsMsg_GetDataLength(handle))) }
        return Message(subject: String(cString: natsMsg_GetSubject(handle)), payload: payload ?? Data())
      }
    }

    /// Callbacks may run after their subscription or connection is destroyed. So their context is a key of this emitter,
    /// never a pointer, and a late one reaches nobody.
    private static let callbacks: KeyedEmitter<Int, Event> = KeyedEmitter()
    private static let count: Atomic<Int> = Atomic(0)

    private let number: Int = count.add(1, ordering: .relaxed).newValue
    private var connection: OpaquePointer?
    private var subscriptions: [String: OpaquePointer] = [:]

    var events: Events<Event> { Self.callbacks.events(key: number) }
    var isOpen: Bool { connection != nil }
    var largestPayload: Int { Int(natsConnection_GetMaxPayload(connection)) }
    var subjects: Set<String> { Set(subscriptions.keys) }
    var context: UnsafeMutableRawPointer? { UnsafeMutableRawPointer(bitPattern: number) }

    static func post(_ event: Event, _ context: UnsafeMutableRawPointer?) {
      callbacks.send(event, key: Int(bitPattern: context))
    }

    func connect(to servers: [String], options: NATSOptions) throws(NATSError) {
      var handle: OpaquePointer?
      try Self.check(natsOptions_Create(&handle))
      defer { natsOptions_Destroy(handle) }
      try configure(handle, servers: servers, options: options)
      try Self.check(natsConnection_Connect(&connection, handle))
    }

    func publish(_ message: Message) throws(NATSError) {
      try Self.check(
        message.payload.withUnsafeBytes {
          natsConnection_Publish(connection, message.subject, $0.baseAddress, Int32($0.count))
        })
    }

    func subscribe(_ subject: String) throws(NATSError) {
      guard subscriptions[subject] == nil else { return }
      let oneKey: natsMsgHandler = { Client.receive($2, isForEveryKey: false, $3) }
      let everyKey: natsMsgHandler = { Client.receive($2, isForEveryKey: true, $3) }
      var handle: OpaquePointer?
      try Self.check(
        natsConnection_Subscribe(&handle, connection, subject, subject.hasSuffix("*") ? everyKey : oneKey, context))
      subscriptions[subject] = handle
    }

    private static func receive(_ message: OpaquePointer?, isForEveryKey: Bool, _ context: UnsafeMutableRawPointer?) {
      post(.arrived(Arrival(handle: message, isForEveryKey: isForEveryKey)), context)
      natsMsg_Destroy(message)
    }

    func unsubscribe(_ subject: String) {
      natsSubscription_Destroy(subscriptions.removeValue(forKey: subject))
      if subscriptions.capacity > 64 + 8 * subscriptions.count {
        subscriptions = Dictionary(uniqueKeysWithValues: Array(subscriptions))
      }
    }

    /// Writes what is buffered, and waits for the server's answer.
    func flush(timeout: Duration) throws(NATSError) {
      // A flush whose write fails returns OK, and leaves its trace only in the thread's last error. Nothing clears that,
      // so a harmless mistake overwrites it first.
      var last = natsConnection_FlushTimeout(nil, 1)
      try Self.check(natsConnection_FlushTimeout(connection, Int64(timeout.milliseconds)))
      nats_GetLastError(&last)
      if last != NATS_INVALID_ARG { try Self.check(last) }
    }

    /// Closing discards messages that were read but not yet posted, so this lets them through first. The end of a
    /// subscription takes its turn behind them, so a spare one serves as a marker.
    func waitForArrivals(until deadline: DispatchTime) {
      var marker: OpaquePointer?
      guard let subject = subscriptions.keys.first,
        natsConnection_Subscribe(&marker, connection, subject, { _, _, message, _ in natsMsg_Destroy(message) }, nil)
          == NATS_OK
      else { return }
      let passed = DispatchSemaphore(value: 0)
      let token = events.subscribe { if case .markerPassed = $0 { passed.signal() } }
      let status = natsSubscription_SetOnCompleteCB(marker, { Client.post(.markerPassed, $0) }, context)
      natsSubscription_Destroy(marker)
      if status == NATS_OK { _ = passed.wait(timeout: deadline) }
      token.cancel()
    }

    func close() {
      natsConnection_Close(connection)
      for handle in subscriptions.values { natsSubscription_Destroy(handle) }
      natsConnection_Destroy(connection)
      (connection, subscriptions) = (nil, [:])
    }
  }
#endif
