import Synchronization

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
/// task that iterates it is cancelled, or when it and its iterators are released. It ends, after the values that it
/// has buffered, when its source finishes or is released. Each value goes to one iterator, so give each consumer a
/// stream of its own.
public struct ObserverStream<Element: Sendable>: AsyncSequence, Sendable {
  /// How many values a stream keeps for a slow consumer, and which it drops beyond that.
  public typealias BufferingPolicy = AsyncStream<Element>.Continuation.BufferingPolicy

  /// Hands out a stream's values.
  public struct AsyncIterator: AsyncIteratorProtocol {
    fileprivate var base: AsyncStream<Element>.Iterator

    /// The next value, or `nil` once the stream has ended or the task is cancelled.
    public mutating func next() async -> Element? { await base.next() }

    /// The next value, or `nil` at the end, without leaving the caller's actor.
    public mutating func next(isolation actor: isolated (any Actor)?) async -> Element? {
      await base.next(isolation: actor)
    }
  }

  /// The writing end. Only the source's handlers hold it, so the stream ends with the last of them, which is after
  /// everything that was sent before.
  final class Inlet: Sendable {
    private let continuation: AsyncStream<Element>.Continuation
    private let dropped: Counter

    fileprivate init(continuation: AsyncStream<Element>.Continuation, dropped: Counter) {
      self.continuation = continuation
      self.dropped = dropped
    }

    deinit { continuation.finish() }

    func yield(_ element: Element) {
      if case .dropped = continuation.yield(element) { dropped.value.add(1, ordering: .relaxed) }
    }
  }

  fileprivate final class Counter: Sendable {
    let value: Atomic<Int> = Atomic(0)
  }

  private let base: AsyncStream<Element>
  private let dropped: Counter = Counter()

  init(_ policy: BufferingPolicy, subscribe: (Inlet) -> [(any Registration)?]) {
    let (base, continuation) = AsyncStream.makeStream(of: Element.self, bufferingPolicy: policy)
    self.base = base
    let inlet = Inlet(continuation: continuation, dropped: dropped)
    let registrations = subscribe(inlet)
    continuation.onTermination = { reason in
      if case .cancelled = reason { for registration in registrations { registration?.cancel() } }
    }
    extendLifetime(inlet)
  }

  /// How many values were dropped because the buffer was full.
  public var droppedCount: Int { dropped.value.load(ordering: .relaxed) }

  /// Makes an iterator, which keeps the stream subscribed.
  public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(base: base.makeAsyncIterator()) }
}
