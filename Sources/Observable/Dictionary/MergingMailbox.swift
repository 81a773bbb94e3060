/// A stream's mailbox in which one element at most waits: all that has changed since the last.
///
/// The line holds an empty stand-in for it, which becomes the real one as it is taken.
final class MergingMailbox<Key: Hashable & Sendable, Value: Sendable>: Mailbox<DictionaryChanges<Key, Value>>,
  @unchecked Sendable
{
  // The senders' lock guards these.
  private var log: ChangeLog<Key, Value> = ChangeLog()
  /// The first element is given even if it is empty.
  private var hasGivenFirst: Bool = false

  static func stream(of events: Events<DictionaryChanges<Key, Value>>) -> ObserverStream<DictionaryChanges<Key, Value>>
  {
    let mailbox = MergingMailbox(.unbounded)
    return ObserverStream(mailbox, events.connect(mailbox, mailbox.makeSink(putting: mailbox.merge)))
  }

  private func merge(_ changes: DictionaryChanges<Key, Value>) {
    inLock.lock()
    guard readers.isEmpty, !isClosed else {
      hasGivenFirst = true
      return putAndUnlock(changes)
    }
    // What these hold is released with the lock free.
    let replaced = changes.compactMap { log.record($0) }
    var spent: ChangeLog<Key, Value>?
    defer { extendLifetime((replaced, spent)) }
    if log.voidCount > log.count {
      spent = exchange(&log, with: ChangeLog())
      for change in spent!.changes { log.record(change) }
    }
    guard !inbox.isEmpty else { return putAndUnlock(DictionaryChanges([])) }
    if log.count == 0, hasGivenFirst { outLock.withLock { (inbox, outbox.position) = ([], outbox.position + 1) } }
    inLock.unlock()
  }

  override func batchDidChangeUnderLocks() -> AnyObject? {
    if outbox.count > 0 { (outbox.values[0], hasGivenFirst) = (log.changes, true) }
    return log.entries.isEmpty ? nil : Guarded(exchange(&log, with: ChangeLog()))
  }

  override var place: String { "stream of merged changes" }
}
