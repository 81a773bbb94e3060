import Synchronization

/// The ``KeyValueObserved`` properties that one thread reads while it follows a key path.
@usableFromInline
final class PropertyReads {
  @usableFromInline
  typealias Read = (store: any AnyObservationStore, property: AnyKeyPath)

  private static let local: ThreadLocal<PropertyReads> = ThreadLocal { PropertyReads() }
  /// How many threads are recording. While none is, a read need not look for its own thread's record.
  private static let recorderCount: Atomic<Int> = Atomic(0)

  private var reads: [Read]?

  @usableFromInline
  static var mayBeRecorded: Bool { recorderCount.load(ordering: .relaxed) > 0 }

  @usableFromInline
  static func note(_ property: AnyKeyPath, in store: any AnyObservationStore) {
    local.with { $0.reads?.append((store, property)) }
  }

  @usableFromInline
  static func record<Value>(_ body: () -> Value) -> (value: Value, reads: [Read]) {
    recorderCount.add(1, ordering: .relaxed)
    defer { recorderCount.subtract(1, ordering: .relaxed) }
    let outer = local.with { exchange(&$0.reads, with: []) }
    return (body(), local.with { exchange(&$0.reads, with: outer)! })
  }
}

/// An ``ObservationStore``, without the type of its object.
@usableFromInline
protocol AnyObservationStore: AnyObject {
  func holds(_ registration: any Registration) -> Bool

  func add(_ entry: Entry<KeyPathChange>, at property: AnyKeyPath) -> any Registration
}
