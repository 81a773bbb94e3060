/// A task that calls `async` handlers. It tells a wait which handler that wait is holding up.
@usableFromInline
class HandlerTask: @unchecked Sendable {
  private static let slot: TaskSlot<HandlerTask> = TaskSlot()

  /// The handler that is running in this task, or in the task whose child this is. An unstructured task belongs to
  /// no handler, since nothing says that the one which started it is waiting for it.
  static var currentHandler: Latch.Blocker? { slot.current?.handler?.with { $0 } }

  /// Only this task writes it, between calls, when it has no children.
  @usableFromInline @exclusivity(unchecked)
  final var handler: Borrowed<Latch.Blocker>?

  /// Makes the present task this one.
  final func run(_ body: @Sendable () async -> Void) async { await Self.slot.bind(self, during: body) }
}
