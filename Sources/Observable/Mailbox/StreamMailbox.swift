import Dispatch

/// A mailbox that a stream's iterators read.
@usableFromInline
class StreamMailbox<Value: Sendable>: Mailbox<Value>, @unchecked Sendable {
  /// An iterator that waits. The senders' lock guards it.
  ///
  /// The value goes here and not through the continuation, where ThreadSanitizer would report a false race. A checked
  /// continuation has no such report, but nearly doubles `paced-stream-1k` in the benchmark.
  @usableFromInline
  final class Reader: @unchecked Sendable {
    @usableFromInline @exclusivity(unchecked)
    var continuation: UnsafeContinuation<Void, Never>?
    @usableFromInline @exclusivity(unchecked)
    var value: Value?
    @usableFromInline @exclusivity(unchecked)
    var isLate: Bool = false

    @inlinable
    init() {}
  }

  /// Each is handed its value directly. The senders' lock guards them.
  @usableFromInline @exclusivity(unchecked)
  final var readers: Fifo<Reader> = Fifo()

  @inlinable
  init(_ policy: Policy?) { super.init(policy) }

  // A subclass that merges values keeps them in a buffer of its own.

  @usableFromInline
  var mergedCountUnderLock: Int { 0 }

  @usableFromInline
  func takeMerged() -> Value? { nil }

  override var place: String { "stream" }

  override var pendingCount: Int { withBothLocks { waitingCountUnderLocks + mergedCountUnderLock } }

  /// Nobody waits for a stream to be read.
  override var latchForHandler: Latch? { nil }

  final var hasEnded: Bool { inLock.withLock { isClosed } && pendingCount == 0 }

  @inlinable
  final func makeSink() -> Sink<Value> {
    makeSink { [self] value in
      inLock.lock()
      if readers.isEmpty || isClosed { putAndUnlock(value) } else { handToReaderAndUnlock(value) }
    }
  }

  @inlinable @inline(never)
  final func handToReaderAndUnlock(_ value: Value) {
    let reader = readers.popFirst()!
    reader.value = value
    inLock.unlock()
    reader.continuation!.resume()
  }

  /// The oldest value, if one waits.
  @inlinable @inline(__always)
  final func take() -> Value? {
    var step = Step(isForHandler: false, takes: true, call: 0)
    advance(&step)
    return step.value ?? takeMerged()
  }

  /// For an iterator that has found no value. Returns `nil` at the end, or when the time is up.
  ///
  /// Cancelling the task closes the mailbox, and no more: the runtime holds a lock meanwhile, and leaving the sources
  /// would run the client's code.
  @inlinable
  final func waitForValue(timeout: Duration?, isolation: isolated (any Actor)?) async -> Value? {
    let reader = Reader()
    let timer = timeout.map { startTimer(for: reader, after: $0) }
    defer { timer?.cancel() }
    while true {
      await withTaskCancellationHandler(
        operation: { await withUnsafeContinuation(isolation: isolation) { add(reader, $0) } },
        onCancel: { close(droppingWaiting: false, mayRetire: false) }, isolation: isolation)
      let (value, isOver) = inLock.withLock { (reader.value.take(), reader.isLate || isClosed) }
      if let value = value ?? take() { return value }
      if isOver { return nil }
    }
  }

  @inlinable
  final func add(_ reader: Reader, _ continuation: UnsafeContinuation<Void, Never>) {
    let waits = withBothLocks {
      guard waitingCountUnderLocks + mergedCountUnderLock == 0, !isClosed, !reader.isLate else { return false }
      reader.continuation = continuation
      readers.append(reader)
      return true
    }
    if !waits { continuation.resume() }
  }

  @usableFromInline
  override func close(droppingWaiting: Bool, mayRetire: Bool) {
    super.close(droppingWaiting: droppingWaiting, mayRetire: mayRetire)
    for reader in inLock.withLock({ exchange(&readers, with: Fifo()) }).all { reader.continuation!.resume() }
  }

  @usableFromInline
  final func startTimer(for reader: Reader, after timeout: Duration) -> any DispatchSourceTimer {
    DispatchTime.after(timeout).startTimer { [self] in
      inLock.withLock {
        reader.isLate = true
        return readers.removeFirst { $0 === reader }?.continuation
      }?.resume()
    }
  }
}
