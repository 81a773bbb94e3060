import Synchronization

/// One send that drops nothing, with a latch for each mailbox that it has found full.
///
/// A mailbox asks for it only when it is full, so other sends pay nothing. A send that a handler makes meanwhile is
/// nested deeper, and stays a plain one.
@usableFromInline
final class Backpressure {
  private final class Slot {
    @exclusivity(unchecked) var pressure: Backpressure?
    @exclusivity(unchecked) var depth: Int = 0
  }

  private static let slot: ThreadLocal<Slot> = ThreadLocal { Slot() }

  /// Until then, a flood past a mailbox's high-water mark need not look at its thread's slot.
  @usableFromInline
  static let wasEverUsed: Atomic<Bool> = Atomic(false)

  private var latches: [Latch] = []

  @usableFromInline
  init() {
    if !Self.wasEverUsed.load(ordering: .relaxed) { Self.wasEverUsed.store(true, ordering: .relaxed) }
  }

  @inlinable @inline(__always)
  static var current: Backpressure? { wasEverUsed.load(ordering: .relaxed) ? inSlot : nil }

  @usableFromInline
  static var inSlot: Backpressure? {
    slot.with { $0.pressure != nil && $0.depth == Nesting.depth ? $0.pressure : nil }
  }

  /// `send` is to make one notification.
  @usableFromInline
  func apply(to send: () -> Void) { Self.set(self, depth: Nesting.depth + 1, during: send) }

  @inlinable @inline(__always)
  static func apply(_ pressure: Backpressure?, to send: () -> Void) {
    if let pressure { pressure.apply(to: send) } else { send() }
  }

  /// For work that belongs to no send, and may run inside one.
  static func leftOut(of work: @escaping () -> Void) -> () -> Void { { set(nil, depth: 0, during: work) } }

  /// For the rest of the present send, which is to run later and perhaps inside another. Returns a closure that runs it
  /// under its own sender's backpressure, or under none.
  @usableFromInline
  static func carried(to rest: @escaping () -> Void) -> () -> Void {
    guard let current else { return leftOut(of: rest) }
    let latch = Latch()
    current.add(latch)
    return {
      let pressure = Backpressure()
      set(pressure, depth: Nesting.depth, during: rest)
      latch.open(then: pressure.latches)
    }
  }

  private static func set(_ pressure: Backpressure?, depth: Int, during body: () -> Void) {
    slot.with { slot in
      let outer = (slot.pressure, slot.depth)
      (slot.pressure, slot.depth) = (pressure, depth)
      body()
      (slot.pressure, slot.depth) = outer
    }
  }

  func add(_ latch: Latch) { latches.append(latch) }

  @usableFromInline
  nonisolated(nonsending) func wait() async {
    if !latches.isEmpty { _ = await Latch.wait(for: latches, isCancellable: true) }
  }
}
