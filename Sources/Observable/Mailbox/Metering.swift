import Synchronization

/// Counts the memory of values that wait in mailboxes without a policy, which have no bound of their own.
package protocol MemoryMeter: AnyObject {
  /// Stands for the value that is being sent. Each mailbox keeps it while the value waits there.
  ///
  /// It is asked for under a mailbox's locks, so that may not block or run a handler. It is released after them.
  var charge: AnyObject { get }
}

/// Which meter, if any, counts what the present thread sends.
@usableFromInline
package enum Metering {
  private final class Slot {
    @exclusivity(unchecked) var meter: (any MemoryMeter)?
  }

  private static let slot: ThreadLocal<Slot> = ThreadLocal { Slot() }

  /// Until then, no send looks at its thread's slot.
  @usableFromInline
  static let wasEverUsed: Atomic<Bool> = Atomic(false)

  @inlinable @inline(__always)
  static var isOn: Bool { wasEverUsed.load(ordering: .relaxed) && hasMeter }

  @usableFromInline
  static var hasMeter: Bool { slot.with { $0.meter != nil } }

  static var charge: AnyObject? { slot.with { $0.meter?.charge } }

  /// The meter also counts what handlers and operators send on meanwhile.
  package static func run(with meter: any MemoryMeter, _ body: () -> Void) {
    if !wasEverUsed.load(ordering: .relaxed) { wasEverUsed.store(true, ordering: .relaxed) }
    slot.with { slot in
      let outer = exchange(&slot.meter, with: meter)
      body()
      slot.meter = outer
    }
  }
}
