import Synchronization

/// Something whose progress is a count, which a ``Wait`` can follow.
@usableFromInline
protocol Awaitable: AnyObject, Sendable {
  /// If the answer is no, it is to call ``Wait/review(_:)`` when that may have changed.
  func hasReached(_ stage: Goal.Stage, _ count: Int) -> Bool
}

/// One thing to wait for: that so many of a mailbox's values have been taken, or have been handled.
@usableFromInline
struct Goal: Equatable, Sendable {
  @usableFromInline
  enum Stage: CaseIterable, Sendable {
    case taken, handled
  }

  let target: any Awaitable
  let stage: Stage
  let count: Int

  @usableFromInline
  init(_ target: any Awaitable, _ stage: Stage, _ count: Int) {
    (self.target, self.stage, self.count) = (target, stage, count)
  }

  /// Is reached when `lend` has returned, and all that it gave the object to have let go of it. Whoever is last calls
  /// `first`.
  init(releaseOf lend: (AnyObject) -> Void, first: @escaping @Sendable () -> Void = {}) {
    let signal = Signal()
    lend(
      Finally {
        first()
        signal.fire()
      })
    self.init(signal, .handled, 1)
  }

  var isReached: Bool { target.hasReached(stage, count) }

  @usableFromInline
  static func == (left: Goal, right: Goal) -> Bool {
    left.target === right.target && left.stage == right.stage && left.count == right.count
  }

  private final class Signal: Awaitable {
    /// Rises by one when a wait asks, and by two when the hold goes.
    let state: Atomic<Int> = Atomic(0)

    func hasReached(_: Stage, _: Int) -> Bool { state.bitwiseOr(1, ordering: .acquiringAndReleasing).oldValue > 1 }

    func fire() {
      if state.bitwiseOr(2, ordering: .acquiringAndReleasing).oldValue == 1 { Wait.review(self) }
    }
  }
}

/// A list of goals that waits can share.
final class Goals: Sendable {
  let all: [Goal]

  init(_ all: [Goal]) { self.all = all }
}
