extension ObserverStream {
  /// A stream's values in arrays, each of what was waiting when it was asked for.
  public struct Batches: AsyncSequence, Sendable {
    /// Hands out the arrays.
    public struct AsyncIterator: AsyncIteratorProtocol {
      @usableFromInline
      var values: ObserverStream.AsyncIterator
      @usableFromInline
      let limit: Int

      /// The next array, or `nil` once the stream has ended.
      @inlinable
      public mutating func next() async -> [ObserverStream.Element]? { await next(isolation: nil) }

      /// The next array, or `nil` at the end, without leaving the caller's actor.
      @inlinable
      public mutating func next(isolation actor: isolated (any Actor)?) async -> [ObserverStream.Element]? {
        guard let first = await values.next(isolation: actor) else { return nil }
        var batch = [first]
        while batch.count < limit, let value = values.stream.mailbox.take() { batch.append(value) }
        return batch
      }
    }

    fileprivate let stream: ObserverStream
    fileprivate let limit: Int

    /// Makes an iterator, which keeps the stream subscribed.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(values: stream.makeAsyncIterator(), limit: limit) }
  }

  /// The values in arrays: all that waits, up to `limit`, and never none. It does not wait for an array to fill, and
  /// leaving the loop loses nothing.
  ///
  /// - Parameter limit: At least 1. Less stops the program.
  public func batches(upTo limit: Int) -> Batches {
    guard limit >= 1 else { fatalError("Observable: batches(upTo:) needs a size of at least 1, not \(limit)") }
    return Batches(stream: self, limit: limit)
  }
}
