/// What one thread is doing with boxes.
@usableFromInline
final class Writer: @unchecked Sendable {
  private static let local: ThreadLocal<Writer> = ThreadLocal { Writer() }
  /// For each writer that waits, the one that it waits for.
  private static let waits: Guarded<[ObjectIdentifier: ObjectIdentifier]> = Guarded([:])

  @usableFromInline
  static var current: Writer { local.with { $0 } }

  /// How many writes led to the change that this thread is delivering, or 0 if it is delivering none.
  @usableFromInline @exclusivity(unchecked)
  var generation: Int = 0

  /// How many `modify` closures are running.
  @usableFromInline @exclusivity(unchecked)
  var modifyDepth: Int = 0

  /// Whether a deliverer might be waiting for this thread, in a way that the library cannot see.
  var isInsideCallback: Bool { generation > 0 || modifyDepth > 0 || Nesting.depth > 0 || HandlerTask.current != nil }

  /// Returns false if that would close a circle, as it does when boxes write to each other.
  func beginWaiting(for other: Writer) -> Bool {
    Self.waits.withLock { waits in
      let me = ObjectIdentifier(self)
      var last = ObjectIdentifier(other)
      while let next = waits[last] { last = next }
      guard last != me else { return false }
      waits[me] = ObjectIdentifier(other)
      return true
    }
  }

  func endWaiting() { Self.waits.withLock { $0[ObjectIdentifier(self)] = nil } }
}
