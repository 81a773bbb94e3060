#if NATS
  import Observable

  /// Tells those who wait how some work has ended. It sends `nil` for success.
  typealias Completion = Emitter<NATSError?>

  extension ObserverStream<NATSError?> {
    /// Waits for an outcome. It throws that, a timeout, or `CancellationError`.
    func success(within timeout: Duration?) async throws {
      let result: NATSError??
      if let timeout {
        do { result = try await next(timeout: timeout) } catch { throw NATSError.timedOut(after: timeout) }
      } else {
        result = await first { _ in true }
      }
      guard let result else { throw CancellationError() }
      if let error = result { throw error }
    }
  }
#endif
