#if NATS
  import Foundation

  /// The bounded buffer between senders and the connection's thread, so that no sender waits for the C client.
  final class SendBuffer: @unchecked Sendable {
    /// The longest that a sender waits for room.
    private static let patience: TimeInterval = 0.25

    private let limit: Int
    private let alarm: Alarm
    private let condition: NSCondition = NSCondition()
    @exclusivity(unchecked) private var batch: MessageBatch = MessageBatch()
    /// These two count what was taken as well, until it is released.
    @exclusivity(unchecked) private var size: Int = 0
    @exclusivity(unchecked) private var count: Int = 0
    @exclusivity(unchecked) private var largestPayload: Int = 0
    @exclusivity(unchecked) private var isConnected: Bool = true
    @exclusivity(unchecked) private var isClosed: Bool = false
    /// A sender has waited in vain, and nothing has left since. Others need not try.
    private var isStuck: Bool = false
    private var releasedCount: Int = 0

    init(limit: Int, alarm: Alarm) { (self.limit, self.alarm) = (limit, alarm) }

    var isOnline: Bool {
      get { condition.withLock { isConnected } }
      set { change { isConnected = newValue } }
    }

    var unsentCount: Int { condition.withLock { count } }
    var sentCount: Int { condition.withLock { releasedCount } }

    func add(_ message: Message) throws {
      let isFirst = try condition.withLock {
        try waitForRoom(for: message)
        batch.append(message)
        size += message.size
        count += 1
        return batch.spans.count == 1
      }
      if isFirst { alarm.ring() }
    }

    private func waitForRoom(for message: Message) throws(NATSError) {
      var deadline: Date?
      while true {
        if isClosed { throw .closed }
        if message.payload.count > largestPayload { throw .tooLarge(message.payload.count, limit: largestPayload) }
        // While connected, one message always fits, however small the buffer.
        if message.size <= limit - size || isConnected && count == 0 { return }
        guard isConnected, !isStuck else {
          let cause = isConnected ? "the server is not keeping up" : "there is no server"
          throw NATSError(.bufferFull, "The send buffer of \(limit) bytes is full, and \(cause)")
        }
        let end = deadline ?? Date(timeIntervalSinceNow: Self.patience)
        deadline = end
        if !condition.wait(until: end) { isStuck = true }
      }
    }

    func take() -> MessageBatch { condition.withLock { batch.take() } }

    /// Gives back the room of messages that were taken.
    func release(count: Int, size: Int) {
      change {
        (self.count, self.size, isStuck) = (self.count - count, self.size - size, false)
        releasedCount += count
      }
    }

    func setLargestPayload(_ size: Int) { change { largestPayload = size } }

    /// Refuses later messages.
    func close() { change { isClosed = true } }

    private func change(_ body: () -> Void) {
      condition.withLock {
        body()
        condition.broadcast()
      }
    }
  }
#endif
