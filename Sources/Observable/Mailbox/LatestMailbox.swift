/// A stream's mailbox that keeps one value for each identity.
///
/// Each batch has its own table of identities, which goes whole with the batch. So nothing is ever removed from a table,
/// and none has to shrink.
final class LatestMailbox<Identity: Hashable & Sendable, Value: Sendable>: Mailbox<Value>, @unchecked Sendable {
  private final class Numbers {
    var byIdentity: [Identity: Int] = [:]
  }

  // The senders' lock guards these.
  private var ofInbox: Numbers?
  private var ofOutbox: Numbers?

  static func withSink(identity: @escaping @Sendable (Value) -> Identity) -> (Mailbox<Value>, Sink<Value>) {
    let mailbox = LatestMailbox(.unbounded)
    return (mailbox, mailbox.makeSink { mailbox.put($0, as: identity($0)) })
  }

  private func put(_ value: Value, as identity: Identity) {
    var other: Value? = value
    inLock.lock()
    guard !isClosed else { return inLock.unlock() }
    let number = ofInbox?.byIdentity[identity] ?? ofOutbox?.byIdentity[identity] ?? 0
    outLock.lock()
    let (place, next) = (number - outbox.position - 1, acceptedCountUnderLocks + 1)
    if place >= outbox.count {
      swap(&inbox[place - outbox.count], &other)
    } else if place >= 0 {
      swap(&outbox.values[outbox.head + place], &other)
    }
    outLock.unlock()
    if place >= 0 {
      dropped += 1
      inLock.unlock()
      return extendLifetime(other)  // The replaced value's deinit runs with the locks free.
    }
    if readers.isEmpty {
      ofInbox = ofInbox ?? Numbers()
      ofInbox?.byIdentity[identity] = next
    }
    putAndUnlock(value)
  }

  override func batchDidChangeUnderLocks() -> AnyObject? {
    guard ofOutbox != nil || ofInbox != nil else { return nil }
    let spent = Guarded((ofOutbox, ofInbox))
    (ofOutbox, ofInbox) = (waitingCountUnderLocks == 0 ? nil : ofInbox, nil)
    return spent
  }

  override var place: String { "stream of the latest" }
}
