import Synchronization

/// One task of the pool. Only that task writes it.
@usableFromInline
final class PoolWorker: @unchecked Sendable {
  @usableFromInline @exclusivity(unchecked)
  var slice: TimeSlice = TimeSlice()
  /// The actor that it is on its way to, and whether a turn was running there when it set out.
  @exclusivity(unchecked) var actor: AnyObject?
  @exclusivity(unchecked) var isBehindATurn: Bool = false

  private let mailboxBits: Atomic<ObjectIdentifier?> = Atomic(nil)
  fileprivate let callNumber: Atomic<Int> = Atomic(0)
  @exclusivity(unchecked) private var binding: TaskSlot<Call>.Binding?

  var mailbox: ObjectIdentifier? {
    get { mailboxBits.load(ordering: .acquiring) }
    set { mailboxBits.store(newValue, ordering: .releasing) }
  }

  func run(_ body: @Sendable (PoolWorker) async -> Void) async {
    await Call.slot.bind(Call(worker: self)) {
      binding = $0
      await body(self)
    }
  }

  /// Before a call and after it, so that it has an odd number of its own. A deinit may start a task between calls.
  @usableFromInline
  func renumberCall() {
    binding?.update {
      $0.number &+= 1
      callNumber.store($0.number, ordering: .releasing)
    }
  }
}

/// One call of a handler by the pool, as the call's own task knows it, and every task that the call starts.
struct Call: Sendable {
  fileprivate static let slot: TaskSlot<Call> = TaskSlot()

  let worker: PoolWorker
  fileprivate var number: Int = 0

  /// The call that this task belongs to, if it is still running. It certainly waits for this task, unless an unstructured
  /// task lies between them.
  static var current: (call: Call, isCertain: Bool)? {
    slot.current.flatMap { $0.content.mailbox == nil ? nil : ($0.content, !$0.isCopy) }
  }

  /// The mailbox, as long as the call is running.
  var mailbox: ObjectIdentifier? {
    let mailbox = worker.mailbox
    return number & 1 == 1 && worker.callNumber.load(ordering: .acquiring) == number ? mailbox : nil
  }
}
