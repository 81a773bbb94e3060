/// A source's values, for `for await`.
///
/// ```swift
/// let prices = Emitter<Int>()
/// let stream = prices.values()
/// prices.send(42)
/// prices.finish()
/// for await price in stream { print(price) }
/// // Prints "42"
/// ```
///
/// A stream is subscribed when it is made, so it misses nothing before its first iteration. It unsubscribes when the
/// task that iterates it is cancelled, or when it and its iterators are released. After a cancellation, or when its
/// source finishes or is released, it hands out what it has buffered and then ends. Leaving a loop loses nothing. Each
/// value goes to one iterator, so give each consumer a stream of its own.
public struct ObserverStream<Element: Sendable>: AsyncSequence, Sendable {
  /// How many values a stream keeps for a slow consumer, and which it drops beyond that.
  public typealias BufferingPolicy = AsyncStream<Element>.Continuation.BufferingPolicy

  /// Hands out a stream's values.
  public struct AsyncIterator: AsyncIteratorProtocol {
    @usableFromInline
    let stream: ObserverStream
    @usableFromInline
    var slice: TimeSlice = TimeSlice()

    /// The next value, or `nil` once the stream has ended.
    @inlinable
    public mutating func next() async -> Element? { await next(isolation: nil) }

    /// The next value, or `nil` at the end, without leaving the caller's actor.
    @inlinable
    public mutating func next(isolation actor: isolated (any Actor)?) async -> Element? {
      slice.countCall()
      if slice.isOver {
        await Task.yield()
        slice = TimeSlice()
      }
      if let value = stream.take() { return value }
      defer { slice = TimeSlice() }
      return await stream.wait(timeout: nil, isolation: actor)
    }
  }

  @usableFromInline
  let mailbox: StreamMailbox<Element>
  @usableFromInline
  let token: ObserverToken

  @usableFromInline
  init(_ mailbox: StreamMailbox<Element>, _ token: ObserverToken) { (self.mailbox, self.token) = (mailbox, token) }

  /// How many values wait to be read.
  public var pendingCount: Int { token.pendingCount }

  /// How many values were dropped because the buffer was full, or were replaced by a later one.
  public var droppedCount: Int { token.droppedCount }

  /// Ends the stream as cancelling its loop's task does: it unsubscribes at once, and what it has buffered can still be
  /// read.
  public func cancel() {
    mailbox.close(droppingWaiting: false)
    mailbox.leaveSources()
  }

  /// Makes an iterator, which keeps the stream subscribed.
  public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(stream: self) }

  /// Takes one value, or `nil` at the end. Cancelling the task ends the stream, as it does in a loop.
  ///
  /// - Parameters:
  ///   - timeout: How long to wait. If it is zero or negative, only a value that waits already is taken.
  ///   - isolation: The caller's actor, which it does not leave.
  /// - Throws: ``ObserverTimeout`` when the time has passed. The stream stays subscribed, and loses nothing.
  public func next(timeout: Duration, isolation: isolated (any Actor)? = #isolation) async throws(ObserverTimeout)
    -> Element?
  {
    var value = take()
    if value == nil, timeout > .zero { value = await wait(timeout: timeout, isolation: isolation) }
    let isLate = value == nil && !mailbox.hasEnded
    await Task.yield()  // A loop of these may never have to wait, and must let its actor do other work.
    if isLate { throw ObserverTimeout() }
    return value
  }

  @inlinable @inline(__always)
  func take() -> Element? {
    if Task.isCancelled { cancel() }
    return mailbox.take()
  }

  @inlinable
  func wait(timeout: Duration?, isolation: isolated (any Actor)?) async -> Element? {
    defer {
      if Task.isCancelled { cancel() }
      extendLifetime(token)
    }
    return await mailbox.waitForValue(timeout: timeout, isolation: isolation)
  }
}

/// What ``ObserverStream/next(timeout:isolation:)`` throws when no value has come in time.
public struct ObserverTimeout: Error, Hashable, CustomStringConvertible {
  /// Makes the error.
  public init() {}

  /// Says what happened.
  public var description: String { "no value arrived before the timeout" }
}
