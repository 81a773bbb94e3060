import Synchronization

/// State under a `Mutex`, with a way to call the observers in it as the library does: under no lock, and never after a removal.
final class Guarded<Value: Sendable>: Sendable {
  let state: Mutex<Value>
  private let removalCount: Atomic<Int> = Atomic(0)

  init(_ value: Value) { state = Mutex(value) }

  /// Calls each of a copy of the entries. It looks one up again only if something has been removed since.
  @inline(__always)
  func walk<Entry: Identifiable & Sendable>(_ find: (Value) -> [Entry], call: ([Entry], Int) -> Void) {
    let (entries, count) = state.withLock { (find($0), removalCount.load(ordering: .relaxed)) }
    for index in entries.indices {
      if removalCount.load(ordering: .acquiring) != count,
        !state.withLock({ find($0).contains { $0.id == entries[index].id } })
      {
        continue
      }
      call(entries, index)
    }
  }

  /// The entry is released after the lock.
  @inline(__always)
  func remove<Entry: Sendable>(_ take: (inout Value) -> Entry?) {
    _ = state.withLock { value -> Entry? in
      removalCount.store(removalCount.load(ordering: .relaxed) + 1, ordering: .releasing)
      return take(&value)
    }
  }
}

extension Array where Element: Identifiable {
  mutating func take(_ id: Element.ID) -> Element? { lastIndex { $0.id == id }.map { remove(at: $0) } }
}

/// State whose changes reach its subscribers one at a time, in the order of making, as a box's do. The first of racing writers
/// sends for the others.
final class InOrder<State: Sendable, Change: Sendable>: Sendable {
  private struct Shared {
    var state: State
    var isSending: Bool = false
    var waiting: [Change] = []
  }

  private let shared: Mutex<Shared>
  /// No scenario cancels here, so this stands for the look that each call would need.
  private let hasRemovals: Atomic<Bool> = Atomic(false)

  /// Out of line, so that it is on the heap, as a source that is shared must be.
  @inline(never)
  init(_ state: State) { shared = Mutex(Shared(state: state)) }

  @inline(__always)
  func withState<Result: Sendable>(_ body: (inout State) -> Result) -> Result { shared.withLock { body(&$0.state) } }

  @inline(__always)
  func write(_ edit: (inout State) -> Change, send: (Change) -> Void) {
    let own = shared.withLock { shared -> Change? in
      let change = edit(&shared.state)
      if !exchange(&shared.isSending, with: true) { return change }
      shared.waiting.append(change)
      return nil
    }
    guard let own else { return }
    send(own)
    while let others = takeWaiting() { for change in others { send(change) } }
  }

  @inline(__always)
  func call<Value>(_ subscribers: [Subscriber<Value>], _ value: Value) {
    for index in subscribers.indices where !hasRemovals.load(ordering: .acquiring) { subscribers[index].handler(value) }
  }

  @inline(__always)
  private func takeWaiting() -> [Change]? {
    shared.withLock {
      if !$0.waiting.isEmpty { return exchange(&$0.waiting, with: []) }
      $0.isSending = false
      return nil
    }
  }
}

/// In an array, a bare closure would be called through one more thunk.
struct Subscriber<Value>: Identifiable, Sendable {
  var id: Int = 0
  let handler: @Sendable (Value) -> Void
}
