/// Does something when the last of those who hold it has let go.
@usableFromInline
final class Finally: Sendable {
  private let action: @Sendable () -> Void

  init(_ action: @escaping @Sendable () -> Void) { self.action = action }

  deinit { action() }
}
