/// One send that drops nothing, and the mailboxes that it has taken past their bounds.
///
/// A mailbox asks for it only when it is full, so other sends pay nothing. A send that a handler makes meanwhile is
/// nested deeper, and stays a plain one.
@usableFromInline
final class Backpressure {
  private final class Slot {
    var pressure: Backpressure?
    var depth: Int = 0
  }

  private static let slot: ThreadLocal<Slot> = ThreadLocal { Slot() }

  private var goals: [Goal] = []

  @usableFromInline
  init() {}

  @usableFromInline
  static var current: Backpressure? {
    slot.with { $0.pressure != nil && $0.depth == Nesting.depth ? $0.pressure : nil }
  }

  /// `send` is to make one notification.
  @usableFromInline
  func apply(to send: () -> Void) {
    Self.slot.with { slot in
      let outer = (slot.pressure, slot.depth)
      (slot.pressure, slot.depth) = (self, Nesting.depth + 1)
      send()
      (slot.pressure, slot.depth) = outer
    }
  }

  @usableFromInline
  func add(_ goal: Goal) { goals.append(goal) }

  @usableFromInline
  nonisolated(nonsending) func wait() async {
    if !goals.isEmpty { _ = await Wait.until(Goals(goals), isCancellable: true) }
  }
}
