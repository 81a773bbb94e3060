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
    var pace: Pace = Pace()

    /// The next value, or `nil` once the stream has ended.
    @inlinable
    public mutating func next() async -> Element? { await next(isolation: nil) }

    /// The next value, or `nil` at the end, without leaving the caller's actor.
    @inlinable
    public mutating func next(isolation actor: isolated (any Actor)?) async -> Element? {
      if pace.isOver() {
        await Task.yield()
        pace = Pace()
      }
      if case .values(let mailbox) = stream.store, !Task.isCancelled {
        if let value = mailbox.takeOrLinger() { return value }
        pace = Pace()  // It is about to wait.
      }
      return if case .value(let value) = await stream.read(timeout: nil, isolation: actor) { value } else { nil }
    }
  }

  @usableFromInline
  enum Store: Sendable {
    case values(Mailbox<Element>)
    /// A tick for each value, and how to get that.
    case latest(Mailbox<Void>, @Sendable () -> Element?)
  }

  @usableFromInline
  let store: Store
  private let subscription: Subscription
  private let token: ObserverToken

  @usableFromInline
  init(_ store: Store, _ subscription: Subscription, _ token: ObserverToken) {
    (self.store, self.subscription, self.token) = (store, subscription, token)
  }

  /// How many values were dropped because the buffer was full, or were replaced by a later one.
  public var droppedCount: Int { token.droppedCount }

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
    switch await read(timeout: timeout, isolation: isolation) {
    case .value(let value):
      await Task.yield()  // A loop of these may never have to wait, and must let its actor do other work.
      return value
    case .end: return nil
    case .timedOut: throw ObserverTimeout()
    }
  }

  @usableFromInline
  func read(timeout: Duration?, isolation: isolated (any Actor)?) async -> Mailbox<Element>.Reading {
    defer { extendLifetime(token) }
    if Task.isCancelled { unsubscribe() }
    switch store {
    case .values(let mailbox):
      return await mailbox.read(timeout: timeout, isolation: isolation, onCancel: unsubscribe)
    case .latest(let ticks, let removeFirst):
      return switch await ticks.read(timeout: timeout, isolation: isolation, onCancel: unsubscribe) {
      case .value: removeFirst().map { .value($0) } ?? .end
      case .end: .end
      case .timedOut: .timedOut
      }
    }
  }

  @Sendable private func unsubscribe() {
    subscription.cancelFeeders()
    subscription.sourcesDidEnd()
  }
}

/// What ``ObserverStream/next(timeout:isolation:)`` throws when no value has come in time.
public struct ObserverTimeout: Error, Hashable, CustomStringConvertible {
  /// Makes the error.
  public init() {}

  /// Says what happened.
  public var description: String { "no value arrived before the timeout" }
}
