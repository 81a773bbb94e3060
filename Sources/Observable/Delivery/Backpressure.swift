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

  private var mailboxes: [any BoundedMailbox] = []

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
  func add(_ mailbox: any BoundedMailbox) { mailboxes.append(mailbox) }

  /// A handler that sends to its own mailbox does not wait for that one, which only it can empty.
  @usableFromInline
  nonisolated(nonsending) func wait() async {
    for mailbox in mailboxes where HandlerTask.current?.mailbox !== mailbox { await mailbox.waitUntilWithinBound() }
  }
}

@usableFromInline
protocol BoundedMailbox: AnyObject, Sendable {
  /// Also returns when the mailbox finishes or the task is cancelled.
  nonisolated(nonsending) func waitUntilWithinBound() async
}

extension Mailbox: BoundedMailbox {
  @usableFromInline
  nonisolated(nonsending) func waitUntilWithinBound() async {
    let number = nextWaiterNumber()
    await withTaskCancellationHandler {
      await withCheckedContinuation { continuation in
        let waits = withBothLocks {
          guard waitingCountUnderLocks > bound, !isFinished, !Task.isCancelled else { return false }
          (senders[number], hasSenders) = (continuation, true)
          return true
        }
        if !waits { continuation.resume() }
      }
    } onCancel: {
      withBothLocks { senders.removeValue(forKey: number) }?.resume()
    }
  }

  @usableFromInline
  func takeSendersUnderLocks() -> [CheckedContinuation<Void, Never>] {
    defer { (senders, hasSenders) = ([:], false) }
    return Array(senders.values)
  }
}
