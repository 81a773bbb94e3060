/// One link of a box's chain of changes. It is not generic, so that the code which only moves it about is not.
class Change {
  /// The change's place in the chain.
  final var version: Int = 0
  /// 1, or one more than that of the change whose callback made this one.
  final var generation: Int = 0
  /// Present for an initial value, which is for one subscriber alone.
  final var recipient: (any Registration)?
  fileprivate final var next: Change?

  @inline(__always)
  final func pass<Value>(to block: (_ new: Value, _ old: Value) -> Void) {
    let change = unsafeDowncast(self, to: ValueChange<Value>.self)
    block(change.new, change.old)
  }
}

final class ValueChange<Value>: Change {
  let new: Value
  let old: Value

  init(new: Value, old: Value) {
    self.new = new
    self.old = old
  }
}

/// Changes, first in, first out.
struct ChangeQueue {
  private var first: Change?
  private var last: Change?
  private(set) var count: Int = 0

  mutating func append(_ change: consuming Change) {
    if let last { last.next = copy change } else { first = copy change }
    last = change
    count += 1
  }

  mutating func popFirst() -> Change? {
    guard let change = first.take() else { return nil }
    first = change.next.take()
    if first == nil { last = nil }
    count -= 1
    return change
  }
}
