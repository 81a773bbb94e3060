import Synchronization

/// Orders the writes of different stores. Only a job that has to wait moves it on, so unrelated threads mostly just read it.
///
/// A write that read a stamp lower than a job's was not caused by that job's write, and so may count as the earlier one.
@usableFromInline
enum Stamp {
  @usableFromInline
  static let counter: Atomic<Int> = Atomic(1)

  @inlinable @inline(__always)
  static var now: Int { counter.load(ordering: .sequentiallyConsistent) }

  static func next() -> Int { counter.add(1, ordering: .sequentiallyConsistent).newValue }
}

/// The writes of one `withBatchedChanges`. Their jobs may not start until it has closed.
@usableFromInline
final class Batch: @unchecked Sendable {
  private let endStamp: Atomic<Int> = Atomic(.max)
  /// What it has written to. Only its own thread touches them.
  var stores: [AnyObject] = []

  /// Later than the stamps of all its writes.
  var end: Int { endStamp.load(ordering: .acquiring) }

  var isOpen: Bool { end == .max }

  func close() { endStamp.store(Stamp.next(), ordering: .releasing) }
}

/// Work that waits in a ``SerialQueue``, whose lock guards it.
@usableFromInline
final class Job: @unchecked Sendable {
  enum Work {
    /// Runs with no lock held.
    case plain(() -> Void)
    /// Is given the queue under its lock, which it frees.
    case locked((AnyObject) -> Void)
  }

  /// Absent once it has begun, or has been taken back.
  @exclusivity(unchecked) var work: Work?
  let batch: Batch?
  /// In a queue that may merge or split: its place in the order of writing, and what it is about.
  let stamp: Int
  let subject: AnyObject?
  /// How many writes led to it, each from a handler of the one before.
  @exclusivity(unchecked) var generation: Int = 0
  /// It may not start until a job of another queue has run. That is running on the holder's thread, if there is one.
  @exclusivity(unchecked) var isHeld: Bool = false
  @exclusivity(unchecked) var holder: ObjectIdentifier?

  init(_ work: Work, batch: Batch? = nil, stamp: Int = 0, subject: AnyObject? = nil) {
    (self.work, self.batch, self.stamp, self.subject) = (work, batch, stamp, subject)
  }

  var awaitsItsBatch: Bool { batch?.isOpen ?? false }
}
