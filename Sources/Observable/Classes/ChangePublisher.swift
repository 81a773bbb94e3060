#if canImport(Combine)
  import Combine

  typealias ChangePublisher = ObservableObjectPublisher
#else
  /// The type of `objectWillChange` where there is no Combine.
  ///
  /// Subscribers run on the thread that calls ``send()``. Any thread may use it, but it takes plain closures, so it is
  /// not `Sendable`.
  public final class ChangePublisher {
    private let table: ObserverTable<Void>

    init(backend: Backend) { table = ObserverTable(backend: backend) }

    /// Calls every subscriber, in the order in which they were added.
    public func send() {
      table.send(())
      extendLifetime(self)  // A subscriber may release the last other reference.
    }

    /// Calls `receiveValue` at each later ``send()``, until the token is cancelled or released.
    public func sink(receiveValue: @escaping (()) -> Void) -> ObserverToken {
      ObserverToken(table.add(Entry(handler: receiveValue)))
    }
  }
#endif

extension ChangePublisher {
  func sendOnMainActorLater() { sendOnMainActor {} }

  nonisolated(nonsending) func sendOnMainActor() async {
    await withCheckedContinuation { continuation in sendOnMainActor { continuation.resume() } }
  }

  private func sendOnMainActor(then done: @escaping @Sendable () -> Void) {
    let publisher = Unchecked(self)  // Any thread may send; it is the subscribers that the compiler cannot check.
    MainActorScheduler().deliver {
      publisher.value.send()
      done()
    }
  }
}
