import Foundation
import Synchronization

/// The value of an ``ObservableValue``, and the changes that have yet to reach its subscribers.
///
/// Writers append to the chain under the lock. One thread at a time, the deliverer, takes changes off it and sends
/// each through the table with the lock free. No code of the client's runs under the lock, `modify` included.
final class ChangeChain<Value> {
  /// The version at which a subscription began. It gets no earlier change that is still in the chain.
  private final class Start: Sendable {
    let version: Atomic<Int> = Atomic(.max)
  }

  /// How many queued changes make a writer wait.
  private static var backlogLimit: Int { 1024 }

  private let table: ObserverTable<Change<Value>>
  private let condition: NSCondition = NSCondition()
  private var value: Value
  private var version: Int = 0
  private var oldest: Change<Value>?
  private var newest: Change<Value>?
  private var backlog: Int = 0
  private var isDelivering: Bool = false
  private var modifier: ThreadContext?
  private var waiterCount: Int = 0

  init(_ value: Value, backend: Backend) {
    self.value = value
    table = ObserverTable(backend: backend)
  }

  var observerCount: Int { table.count() }

  func read() -> Value {
    lock()
    defer { condition.unlock() }
    return value
  }

  func write(_ newValue: Value) {
    let context = ThreadContext.current
    lockForWriting(context)
    commitAndUnlock(newValue, context)
  }

  /// `body` also says whether there is a change to commit.
  func modify<Result, Failure>(
    _ body: (inout Value) throws(Failure) -> (result: Result, changed: Bool)
  ) throws(Failure) -> Result {
    let context = ThreadContext.current
    lockForWriting(context)
    modifier = context
    var draft = value
    condition.unlock()

    var changed = false
    context.modifyDepth += 1
    defer {
      context.modifyDepth -= 1
      condition.lock()
      modifier = nil
      wakeWaiters()
      if changed { commitAndUnlock(draft, context) } else { deliverAndUnlock(context) }
      extendLifetime(draft)
    }
    let outcome = try body(&draft)
    changed = outcome.changed
    return outcome.result
  }

  @discardableResult
  func subscribe(
    owner: AnyObject?, options: ObservationOptions, courier: (any Courier)? = nil,
    block: @escaping (_ new: Value, _ old: Value) -> Void
  ) -> (any Registration)? {
    let start = Start()
    func receive(_ change: Change<Value>) {
      guard change.version > start.version.load(ordering: .relaxed) || change.recipient != nil else { return }
      block(change.new, change.old)
    }
    // Adding may run a deinit, so it comes before the lock. Every change after `start` then finds the handler.
    let registration = table.add(Entry(lastingAsLongAs: owner, courier: courier, handler: receive))

    let context = ThreadContext.current
    lock()
    start.version.store(version, ordering: .relaxed)
    guard options.contains(.initial), let registration else {
      condition.unlock()
      return registration
    }
    enqueue(value, recipient: registration, context)
    deliverAndUnlock(context)
    return registration
  }

  func unsubscribe(_ owner: AnyObject) {
    lock()  // Only to stop a call from inside `modify`, as every other use is stopped.
    condition.unlock()
    table.remove(owner)
  }

  // MARK: Under the lock

  private func lock() {
    condition.lock()
    if let modifier, modifier === ThreadContext.current {
      fatalError("Observable: an ObservableValue was used inside its own modify; use the closure's argument instead")
    }
  }

  /// A thread that is delivering or modifying anything never waits for delivery, which might be waiting for it.
  private func lockForWriting(_ context: ThreadContext) {
    lock()
    while modifier != nil || (isDelivering && backlog >= Self.backlogLimit && context.mayWaitForDelivery) {
      waiterCount += 1
      condition.wait()
      waiterCount -= 1
    }
  }

  private func wakeWaiters() {
    if waiterCount > 0 { condition.broadcast() }
  }

  private func commitAndUnlock(_ newValue: Value, _ context: ThreadContext) {
    version += 1
    enqueue(newValue, recipient: nil, context)
    value = newValue
    deliverAndUnlock(context)
  }

  private func enqueue(_ new: Value, recipient: (any Registration)?, _ context: ThreadContext) {
    let generation = context.writeGeneration + 1
    // Callbacks that each write more than once would fill the memory long before they reached the limit.
    if generation > ThreadContext.cycleLimit || (generation > 8 && backlog > 1 << 20) {
      fatalError(
        "Observable: notification cycle: callbacks keep writing to ObservableValues, each write causing the next")
    }
    let change = Change(new: new, old: value, version: version, generation: generation, recipient: recipient)
    if let newest { newest.next = change } else { oldest = change }
    newest = change
    backlog += 1
  }

  private func dequeue() -> Change<Value>? {
    guard let change = oldest else { return nil }
    (oldest, change.next) = (change.next, nil)
    backlog -= 1
    if backlog == 0 { newest = nil }
    return change
  }

  /// Empties the chain, unless another call is doing that.
  private func deliverAndUnlock(_ context: ThreadContext) {
    guard !isDelivering else { return condition.unlock() }
    isDelivering = true
    let (outerGeneration, ownVersion) = (context.writeGeneration, version)
    while let change = dequeue() {
      let mayHandOver = change.version > ownVersion + Self.backlogLimit
      if backlog == Self.backlogLimit / 2 { wakeWaiters() }
      condition.unlock()
      context.writeGeneration = change.generation
      send(consume change)
      condition.lock()
      // Busy writers would keep this thread here for ever. One that is waiting takes over when it wakes.
      if mayHandOver, waiterCount > 0 { break }
    }
    context.writeGeneration = outerGeneration
    isDelivering = false
    wakeWaiters()
    condition.unlock()
    extendLifetime(self)  // A callback may have released the box.
  }

  /// Consumes the change, so that the old value's deinit runs here, with the lock free.
  private func send(_ change: consuming Change<Value>) {
    if let recipient = change.recipient { recipient.send(change) } else { table.send(change) }
  }
}

extension ThreadContext {
  fileprivate var mayWaitForDelivery: Bool { !isInsideCallback && writeGeneration == 0 && modifyDepth == 0 }
}
