/// A stream's subscription that keeps one value for each identity. Its mailbox holds one tick for each that waits.
final class LatestValues<Identity: Hashable & Sendable, Value: Sendable>: MailboxSubscription<Void>, @unchecked Sendable
{
  private let identity: @Sendable (Value) -> Identity
  /// The identities that wait, oldest first. It and `values` change together, under `lock`.
  private let order: Mailbox<Identity> = Mailbox(.unbounded)
  private var values: [Identity: Value] = [:]
  private var replacedCount: Int = 0

  init(identity: @escaping @Sendable (Value) -> Identity) {
    self.identity = identity
    super.init(.unbounded, place: "stream of the latest")
  }

  func makeValueSink() -> Sink<Value> {
    let ticks = makeSink()
    return Sink { [self] value in
      let identity = identity(value)
      let replaced: Value? = lock.withLock {
        let replaced = values.updateValue(value, forKey: identity)
        if replaced == nil { order.put(identity) } else { replacedCount += 1 }
        return replaced
      }
      if replaced == nil { ticks.call(()) }
    }
  }

  /// Call it once for each tick that is taken.
  @Sendable func removeFirst() -> Value? {
    let first: (key: Identity, value: Value)? = lock.withLock {
      defer { values.shrinkIfSparse(keeping: 1024) }
      return order.take().flatMap(values.index).map { values.remove(at: $0) }
    }
    return first?.value
  }

  override func dropWaiting() {
    super.dropWaiting()
    var garbage: [Identity: Value]? = lock.withLock {
      defer { values = [:] }
      return values
    }
    Teardown.release(&garbage)
  }

  override var droppedCount: Int { lock.withLock { replacedCount } }
}
