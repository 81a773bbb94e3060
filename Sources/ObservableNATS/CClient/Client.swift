#if NATS
  import CNATS
  import Foundation
  import Observable
  import Synchronization

  /// One connection of the C client to one server, which is never used again once it is lost. This folder has all of
  /// the bridge's unsafe code.
  ///
  /// Any method may block. One thread at a time calls them.
  final class Client: @unchecked Sendable {
    /// These come on threads that the C client shares among all connections, so a handler must not block.
    enum Event: Sendable {
      case arrived(Arrival)
      case lameDuck, markerPassed, overflowed
      case failed(NATSError)
      case closed(NATSError)
    }

    /// A message that is still the C client's. It is valid only during its event.
    struct Arrival: @unchecked Sendable {
      let handle: OpaquePointer?
      let subscription: OpaquePointer?
      /// The server sends a copy for each subscription that matches. This tells whose it is.
      let isForEveryKey: Bool
      /// The route of the group's member that it is for.
      var member: String?
    }

    /// Whom it tells. None of them may block.
    struct Callbacks: Sendable {
      let arrived: @Sendable (Arrival) -> Void
      let dropped: @Sendable (_ count: Int) -> Void
      let failed: @Sendable (NATSError) -> Void
      /// `isLameDuck` or `loss` has changed.
      let changed: @Sendable () -> Void
    }

    /// Callbacks may run after their subscription or connection is destroyed. So their context is a key of this emitter,
    /// never a pointer, and a late one reaches nobody.
    private static let events: KeyedEmitter<Int, Event> = KeyedEmitter()
    private static let count: Atomic<Int> = Atomic(0)

    let address: Address
    let options: NATSOptions
    let callbacks: Callbacks
    private let number: Int = nextNumber()
    private var token: ObserverToken?
    private var settings: OpaquePointer?
    @exclusivity(unchecked) private(set) var connection: OpaquePointer?
    private(set) var hasTLS: Bool = false
    private var subscriptions: [String: OpaquePointer] = [:]
    var listeners: [String: ObserverToken] = [:]
    /// The reader uses a subscription without retaining it. So one that has ended is kept until the next flush has shown
    /// that the reader is past it.
    private var retired: [OpaquePointer] = []
    /// When to flush for their sake, if nothing else has.
    private(set) var flushDue: DispatchTime = .distantFuture
    @exclusivity(unchecked) private var window: SendWindow = SendWindow()
    /// Whether a message has gone out since the server last answered.
    @exclusivity(unchecked) private(set) var hasMessagesInFlight: Bool = false
    /// What each subscription had dropped at its last message. Only the delivery thread touches it.
    private var drops: [Int64: Int64] = [:]
    /// How many of the messages that the C client has read it has handed over, or has reported as dropped.
    let accounted: Atomic<Int> = Atomic(0)
    /// How many more were for subscriptions that had ended.
    private var unwanted: Int = 0
    private let hasOverflowed: Atomic<Bool> = Atomic(false)
    private let hasHeard: Atomic<Bool> = Atomic(false)
    private let news: Mutex<(isLameDuck: Bool, loss: NATSError?)> = Mutex((false, nil))
    private let markerPassed: DispatchSemaphore = DispatchSemaphore(value: 0)
    private let readerStopped: DispatchSemaphore = DispatchSemaphore(value: 0)

    var context: UnsafeMutableRawPointer? { UnsafeMutableRawPointer(bitPattern: number) }
    var isOpen: Bool { connection != nil }
    var largestPayload: Int { Int(natsConnection_GetMaxPayload(connection)) }
    /// Whether the server has said that it is about to shut down.
    var isLameDuck: Bool { news.withLock { $0.isLameDuck } }
    var loss: NATSError? { news.withLock { $0.loss } }

    /// The addresses of the other servers of the cluster.
    var peers: [String] {
      var (list, count): (UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>?, Int32) = (nil, 0)
      guard natsConnection_GetDiscoveredServers(connection, &list, &count) == NATS_OK else { return [] }
      let texts = UnsafeBufferPointer(start: list, count: Int(count))
      defer {
        for text in texts { free(text) }
        free(list)
      }
      return texts.compactMap { $0.map { String(cString: $0) } }
    }

    static func nextNumber() -> Int { count.add(1, ordering: .relaxed).newValue }

    static func post(_ event: Event, _ context: UnsafeMutableRawPointer?) {
      events.send(event, key: Int(bitPattern: context))
    }

    /// Whether or not it connects, it must be closed.
    init(_ address: Address, options: NATSOptions, callbacks: Callbacks) {
      (self.address, self.options, self.callbacks) = (address, options, callbacks)
      token = Self.events.subscribe(key: number) { [self] event in
        switch event {
        case .arrived(let arrival):
          handOver(arrival)
        case .failed(let error):
          callbacks.failed(error)
        case .overflowed:
          hasOverflowed.store(true, ordering: .relaxed)
        case .markerPassed:
          markerPassed.signal()
        case .lameDuck:
          news.withLock { $0.isLameDuck = true }
          callbacks.changed()
        case .closed(let cause):
          news.withLock { $0.loss = cause }
          readerStopped.signal()
          callbacks.changed()
        }
      }
    }

    /// After a failure it may be called again.
    func connect(within limit: Duration) throws(NATSError) {
      if settings == nil {
        Encryption.prepare()
        try Self.check(natsOptions_Create(&settings))
        try configure(settings)
      }
      hasTLS = try Handshake.run(to: address, requiresTLS: options.requiresTLS, limit: limit) {
        left throws(NATSError) in
        try Self.check(natsOptions_SetTimeout(settings, Int64(left.milliseconds)))
        var status = natsConnection_Connect(&connection, settings)
        // It garbles one signature in 256. Each greeting brings something new to sign.
        for _ in 0..<2 where status == NATS_CONNECTION_AUTH_FAILED && options.credentialsFile != nil {
          status = natsConnection_Connect(&connection, settings)
        }
        guard status == NATS_OK else { throw refusal(status) }
        Handshake.claim(connection, port: address.port)
        // An account's own limit on payloads comes in a second greeting.
        do throws(NATSError) {
          try flush(timeout: left)
        } catch {
          disconnect()
          throw error
        }
      }
    }

    /// If it throws, the message can go to another server. If it returns an error, the message is spent: it is too large,
    /// or part of it may have gone out.
    func publish(_ span: MessageBatch.Span, of batch: MessageBatch) throws(NATSError) -> NATSError? {
      let failure = try didPublish(span.subject.count + span.payload.count + 16, batch.publish(span, on: connection))
      hasMessagesInFlight = true
      return failure
    }

    func didPublish(_ size: Int, _ status: natsStatus) throws(NATSError) -> NATSError? {
      if status == NATS_CONNECTION_CLOSED { throw Self.loss(of: connection) }
      window.unconfirmedBytes += size
      return status == NATS_OK ? nil : Self.error(status)
    }

    func subscribe(route: String) throws(NATSError) {
      let oneKey: natsMsgHandler = { Client.receive($2, $1, isForEveryKey: false, $3) }
      let everyKey: natsMsgHandler = { Client.receive($2, $1, isForEveryKey: true, $3) }
      // The limit matters only if the delivery thread falls behind. What it drops would not have fitted the buffer either.
      let limit = Int32(clamping: max(options.receiveBufferSize, 64 << 20))
      var (context, subject) = (context, route)
      if let member = GroupMember(route: route) {
        let number = Self.nextNumber()
        (context, subject) = (UnsafeMutableRawPointer(bitPattern: number), member.subject)
        listeners[route] = Self.events.subscribe(key: number) { [self] in
          guard case .arrived(var arrival) = $0 else { return }
          arrival.member = route
          handOver(arrival)
        }
      }
      try subscribe(route, context: context, limit: limit, subject.hasSuffix("*") ? everyKey : oneKey)
    }

    func subscribe(_ route: String, context: UnsafeMutableRawPointer?, limit: Int32?, _ handler: natsMsgHandler)
      throws(NATSError)
    {
      try keepPace()
      var handle: OpaquePointer?
      if let member = GroupMember(route: route) {
        try check(natsConnection_QueueSubscribe(&handle, connection, member.subject, member.group, handler, context))
      } else {
        try check(natsConnection_Subscribe(&handle, connection, route, handler, context))
      }
      subscriptions[route] = handle
      window.unconfirmedBytes += route.utf8.count + 16
      natsSubscription_SetPendingLimits(handle, limit.map { $0 / Int32(Message.overhead) } ?? -1, limit ?? -1)
    }

    var routes: [String] { Array(subscriptions.keys) }

    /// What is on its way for it is discarded.
    func unsubscribe(_ route: String) throws(NATSError) {
      try keepPace()
      listeners[route] = nil
      retire(subscriptions.removeValue(forKey: route))
      if subscriptions.capacity > 64 + 8 * subscriptions.count {
        subscriptions = Dictionary(uniqueKeysWithValues: Array(subscriptions))
      }
    }

    /// Unsubscribes, but first hands over all that the server has sent. The C client takes a thread for each, so few go at once.
    func drain(_ routes: [String]) throws(NATSError) {
      let limit = Int64(options.timeout.milliseconds)
      for start in stride(from: 0, to: routes.count, by: 32) {
        let some = routes[start...].prefix(32)
        let handles = some.compactMap { subscriptions[$0] }
        for handle in handles { try check(natsSubscription_DrainTimeout(handle, limit)) }
        for handle in handles {
          guard natsSubscription_WaitForDrainCompletion(handle, limit) == NATS_OK,
            natsSubscription_DrainCompletionStatus(handle) == NATS_OK
          else { throw loss ?? .timedOut(after: options.timeout) }
        }
        for route in some { try unsubscribe(route) }
      }
    }

    private func handOver(_ arrival: Arrival) {
      hasHeard.store(true, ordering: .relaxed)
      let dropped = hasOverflowed.load(ordering: .relaxed) ? newDrops(of: arrival.subscription) : 0
      accounted.add(1 + dropped, ordering: .relaxed)
      if dropped > 0 { callbacks.dropped(dropped) }
      callbacks.arrived(arrival)
    }

    private func retire(_ subscription: OpaquePointer?) {
      guard let subscription else { return }
      natsSubscription_Unsubscribe(subscription)
      retired.append(subscription)
      flushDue = min(flushDue, .now() + 1)
      window.unconfirmedBytes += 64
    }

    private static func receive(
      _ message: OpaquePointer?, _ subscription: OpaquePointer?, isForEveryKey: Bool,
      _ context: UnsafeMutableRawPointer?
    ) {
      post(.arrived(Arrival(handle: message, subscription: subscription, isForEveryKey: isForEveryKey)), context)
      natsMsg_Destroy(message)
    }

    /// A subscription drops only while it is full, so many calls of this follow each drop.
    private func newDrops(of subscription: OpaquePointer?) -> Int {
      var total: Int64 = 0
      guard natsSubscription_GetDropped(subscription, &total) == NATS_OK, total > 0 else { return 0 }
      return Int(total - (drops.updateValue(total, forKey: natsSubscription_GetID(subscription)) ?? 0))
    }

    /// Waits for the server if a window's worth has gone out. It throws if the server is lost, or silent for the timeout.
    func keepPace() throws(NATSError) {
      while window.isFull {
        hasHeard.store(false, ordering: .relaxed)
        do {
          try flush(timeout: options.timeout)
        } catch {
          // The answer may be in line behind a flood.
          guard error.kind == .timedOut, hasHeard.load(ordering: .relaxed) else { throw error }
        }
      }
    }

    /// Writes what is buffered, and waits for the server's answer.
    func flush(timeout: Duration) throws(NATSError) {
      // A flush whose write fails returns OK, and leaves its trace only in the thread's last error. Nothing clears that,
      // so a harmless mistake overwrites it first.
      var last = natsConnection_FlushTimeout(nil, 1)
      let start = ContinuousClock.now
      let status = natsConnection_FlushTimeout(connection, Int64(timeout.milliseconds))
      if status == NATS_TIMEOUT {
        if timeout == options.timeout, !retired.isEmpty { flushDue = .now() + timeout }
        throw .timedOut(after: timeout)
      }
      try check(status)
      nats_GetLastError(&last)
      if last != NATS_INVALID_ARG { throw .lost }
      window.confirm(after: .now - start)
      hasMessagesInFlight = false
      if !retired.isEmpty { countUnwanted() }
      destroyRetired()
    }

    /// How many messages the C client has read, for any subscription or none.
    private var readCount: Int {
      var (statistics, count): (OpaquePointer?, UInt64) = (nil, 0)
      guard natsStatistics_Create(&statistics) == NATS_OK else { return 0 }
      defer { natsStatistics_Destroy(statistics) }
      natsConnection_GetStats(connection, statistics)
      natsStatistics_GetCounts(statistics, &count, nil, nil, nil, nil)
      return Int(count)
    }

    /// In this order, a message that moves on meanwhile still counts as wanted, but for one in the delivery thread's hand.
    private func countUnwanted() {
      var rest = readCount
      guard rest > accounted.load(ordering: .relaxed) + unwanted else { return }
      for subscription in subscriptions.values {
        var (pending, dropped): (Int32, Int64) = (0, 0)
        guard natsSubscription_GetStats(subscription, &pending, nil, nil, nil, nil, &dropped) == NATS_OK else { return }
        rest -= Int(pending) + Int(dropped)
      }
      unwanted = max(unwanted, rest - accounted.load(ordering: .relaxed))
    }

    /// Closing discards messages that were read but not yet posted, so this lets them through first. The end of a
    /// subscription takes its turn behind them, so a spare one serves as a marker.
    func waitForArrivals() {
      var marker: OpaquePointer?
      guard let subject = subscriptions.keys.first,
        natsConnection_Subscribe(&marker, connection, subject, { _, _, message, _ in natsMsg_Destroy(message) }, nil)
          == NATS_OK
      else { return }
      let status = natsSubscription_SetOnCompleteCB(marker, { Client.post(.markerPassed, $0) }, context)
      retire(marker)
      if status == NATS_OK { _ = markerPassed.wait(timeout: .now() + options.timeout) }
    }

    func close() {
      disconnect()
      natsOptions_Destroy(settings.take())
      token = nil
    }

    private func disconnect() {
      guard isOpen else { return }
      natsConnection_Close(connection)
      // If another thread was closing it already, that returned while the reader was still at work.
      readerStopped.wait()
      // It discards what it has read and not handed over, even when it closes itself.
      callbacks.dropped(readCount - accounted.exchange(0, ordering: .relaxed) - unwanted)
      retired += subscriptions.values
      destroyRetired()
      natsConnection_Destroy(connection)
      (connection, subscriptions, listeners, unwanted) = (nil, [:], [:], 0)
      news.withLock { $0 = (false, nil) }
    }

    private func destroyRetired() {
      for handle in retired { natsSubscription_Destroy(handle) }
      (retired, flushDue) = ([], .distantFuture)
    }

    /// For a connection that has closed itself, it throws the cause.
    private func check(_ status: natsStatus) throws(NATSError) {
      if status == NATS_CONNECTION_CLOSED { throw Self.loss(of: connection) }
      try Self.check(status)
    }
  }
#endif
