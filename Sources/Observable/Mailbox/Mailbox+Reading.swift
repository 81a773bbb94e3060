import Dispatch

/// How a stream's iterator waits for a value.
extension Mailbox {
  /// One wait. The senders' lock guards it.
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

  final var hasEnded: Bool { withBothLocks { isClosed && waitingCountUnderLocks == 0 } }

  @inlinable
  final func add(_ reader: Reader, _ continuation: UnsafeContinuation<Void, Never>) {
    let waits = withBothLocks {
      guard waitingCountUnderLocks == 0, !isClosed, !reader.isLate else { return false }
      (reader.continuation, room) = (continuation, 0)
      readers.append(reader)
      return true
    }
    if !waits { continuation.resume() }
  }

  /// Unlike `asyncAfter`, a timer that is cancelled gives its memory back before it is due.
  @usableFromInline
  final func startTimer(for reader: Reader, after timeout: Duration) -> any DispatchSourceTimer {
    let timer = DispatchSource.makeTimerSource(queue: .global())
    timer.setEventHandler { @Sendable [self] in
      inLock.withLock {
        reader.isLate = true
        return readers.firstIndex { $0 === reader }.map { readers.remove(at: $0) }?.continuation
      }?.resume()
    }
    let century = Duration.seconds(100 * 365 * 86_400 as Int64)
    timer.schedule(deadline: .now() + min(timeout, century) / .seconds(1))
    timer.activate()
    return timer
  }
}
