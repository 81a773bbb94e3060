/// Values that wait, into which later ones are merged.
protocol MergeBuffer {
  /// What else leaves the buffer with a value.
  associatedtype Remainder
  associatedtype Value

  var count: Int { get }

  mutating func popFirst() -> (key: Remainder, value: Value)?
}

extension KeyedQueue: MergeBuffer {}

/// A stream's mailbox that merges each value into those that wait. It needs no bound, and holds no sender back.
final class MergingMailbox<Buffer: MergeBuffer>: StreamMailbox<Buffer.Value>, @unchecked Sendable
where Buffer.Value: Sendable {
  private let name: String
  /// The senders' lock guards it.
  private var buffer: Buffer

  init(_ buffer: Buffer, named name: String) {
    (self.buffer, self.name) = (buffer, name)
    super.init(.unbounded)
  }

  override var place: String { name }

  override var mergedCountUnderLock: Int { buffer.count }

  override func takeMerged() -> Buffer.Value? { inLock.withLock { buffer.popFirst() }?.value }

  /// `merge` runs under the lock. It counts what it drops, and returns what is to be released afterwards.
  func put(merging merge: (inout Buffer, _ dropped: inout Int) -> some Any) {
    inLock.lock()
    guard !isClosed else { return inLock.unlock() }
    let replaced = merge(&buffer, &dropped)
    let first = readers.isEmpty ? nil : buffer.popFirst()
    if let first { handToReaderAndUnlock(first.value) } else { inLock.unlock() }
    extendLifetime((replaced, first))
  }
}
