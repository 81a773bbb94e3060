/// One subscription's operator that holds a value back while a task sleeps or works. A subclass says when.
///
/// All that happens to it is a job of one queue: a value, the end of its task, the end of its source, and a cancel. What it
/// holds is one more stage for `drain()`.
class Holder<Input, Output>: SourceLink, @unchecked Sendable {
  /// Its state is absent once nothing more is to be passed on. The subscription can then close.
  private var queue: OperatorQueue<Sink<Output>?>!
  private let subscription: Subscription
  /// The latch is present while a value is held.
  private let shared: Guarded<(latch: Latch?, task: Task<Void, Never>?, hasLeft: Bool)> = Guarded((nil, nil, false))
  // Only jobs touch these.
  private(set) final var hasSourceEnded: Bool = false
  private var taskCount: Int = 0

  init(_ sink: Sink<Output>, for subscription: Subscription) {
    self.subscription = subscription
    subscription.add(operatorStage: { [shared] in shared.withLock { $0.latch } })
    queue = OperatorQueue(sink, for: subscription)
  }

  /// `prepare` runs on the sender's thread, before the value is queued.
  final func connect<Value>(to source: any EventSource<Value>, prepare: @escaping (Value) -> Input) {
    subscription.add(link: self)
    let end = Finally { [self] in
      if subscription.hasOwner, subscription.owner == nil { leave() }
      perform { [self] in
        hasSourceEnded = true
        sourceDidEnd()
      }
    }
    let sink = Sink<Value> { [self] value in
      let input = prepare(value)
      let job = { [self] in if !hasLeft { receive(input) } }
      queue.run(now: job, later: { job })
      extendLifetime(end)
    }
    source.connect(sink, for: subscription)
  }

  // MARK: For subclasses to override. Each is called in a job.

  func receive(_ input: Input) {}

  func sourceDidEnd() {}

  /// It is to release what it holds.
  func discard() {}

  // MARK: For subclasses to call, in a job

  final var hasTask: Bool { shared.withLock { $0.task != nil } }

  final func pass(_ value: Output) { if !hasLeft { queue.state?.call(value) } }

  /// What it held has been passed on or replaced. With a new latch, it holds another value.
  final func hold(until new: Latch?) { shared.withLock { exchange(&$0.latch, with: new) }?.open() }

  /// Runs `work` in a task in place of the one before, and then what that returns in a job, unless it has been replaced.
  final func start(_ work: @escaping @Sendable () async -> @Sendable () -> Void) {
    taskCount += 1
    let task = Task.detached { [self, number = taskCount] in
      let completion = await work()
      perform { [self] in
        guard number == taskCount else { return }
        shared.withLock { $0.task = nil }
        completion()
      }
    }
    let (old, isLate) = shared.withLock { (exchange(&$0.task, with: task), $0.hasLeft) }
    old?.cancel()
    if isLate { task.cancel() }
  }

  final func close() {
    shared.withLock {
      $0.hasLeft = true
      return $0.task.take()
    }?.cancel()
    discard()
    Teardown.release(&queue.state)
    hold(until: nil)
  }

  // MARK: Ending

  final var isSource: Bool { false }

  private var hasLeft: Bool { shared.withLock { $0.hasLeft } }

  /// For a job that no send has brought. What it calls counts as a handler all the same.
  private func perform(evenIfLeft: Bool = false, _ job: @escaping () -> Void) {
    let nested = NestedCall()
    queue.lock.lock()
    queue.runAndUnlock(.chore, Backpressure.leftOut { [self] in if evenIfLeft || !hasLeft { job() } })
    nested.end()
  }

  final func leave() {
    let (hadLeft, task) = shared.withLock { (exchange(&$0.hasLeft, with: true), $0.task.take()) }
    task?.cancel()
    if !hadLeft { perform(evenIfLeft: true, close) }
  }

  /// It ends when its source lets go of it.
  final func finish() {}

  final func retire() {}
}
