/// A stream's subscription that keeps one value for each identity. Its mailbox holds one tick for each that waits.
final class LatestValues<Identity: Hashable & Sendable, Value: Sendable>: MailboxSubscription<Void>, @unchecked Sendable
{
  private let identity: @Sendable (Value) -> Identity
  // `lock` guards these. A place in the line is a rising number.
  private var line: [Int: (identity: Identity, value: Value)] = [:]
  private var places: [Identity: Int] = [:]
  private var firstPlace: Int = 0
  private var replacedCount: Int = 0

  init(identity: @escaping @Sendable (Value) -> Identity) {
    self.identity = identity
    super.init(.unbounded, place: "stream of the latest")
  }

  func makeValueSink() -> Sink<Value> {
    let ticks = makeSink()
    return Sink { [self] value in
      let identity = identity(value)
      var other = value
      let isNew = lock.withLock {
        if let place = places[identity] {
          swap(&line[place]!.value, &other)
          replacedCount += 1
          return false
        }
        // One that is not equal to itself, as NaN is not, could never be found or removed.
        if identity == identity { places[identity] = firstPlace + line.count }
        line[firstPlace + line.count] = (identity, value)
        return true
      }
      if isNew { ticks.call(()) }
      extendLifetime(other)  // The replaced value's deinit runs with the lock free.
    }
  }

  /// Call it once for each tick that is taken.
  @Sendable func removeFirst() -> Value? {
    let first = lock.withLock {
      let first = line.removeValue(forKey: firstPlace)
      if let first { places[first.identity] = nil }
      firstPlace += 1
      line.shrinkIfSparse(keeping: 1024)
      places.shrinkIfSparse(keeping: 1024)
      return first
    }
    return first?.value
  }

  override func dropWaiting() {
    super.dropWaiting()
    var garbage: [Int: (identity: Identity, value: Value)]? = lock.withLock {
      defer { (line, places) = ([:], [:]) }
      return line
    }
    Teardown.release(&garbage)
  }

  override var droppedCount: Int { lock.withLock { replacedCount } }
}
