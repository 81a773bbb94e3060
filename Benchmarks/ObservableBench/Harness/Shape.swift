/// The size and kind of a scenario's work.
struct Shape: Equatable {
  enum KeyKind: String, CaseIterable {
    case int, string
    case longString = "long-string"
    case uuid, `enum`
  }

  /// Where the observers run. The raw values of those that a flag can choose are its values.
  enum Destination: String {
    case immediate, stream, actor, queue
    /// The main actor, through a mailbox and through plain `subscribeOnMain`.
    case mainMailbox, mainCalls

    var isAsync: Bool { self == .stream || self == .actor }
    var isMain: Bool { self == .mainMailbox || self == .mainCalls }
  }

  /// Under each key.
  var observers: Int = 1
  var keys: Int?
  var keyKind: KeyKind = .int
  var threads: Int = 1
  var destination: Destination = .immediate
  /// Whether another thread adds and removes all the while.
  var hasChurn: Bool = false
  /// Whether something else has held a `weak` reference to each receiver, as to most objects in an app.
  var hasSideTables: Bool = false
  /// Threads that have sent once, elsewhere, and now sleep.
  var idleThreads: Int = 0

  var registrations: Int { observers * (keys ?? 1) }

  /// The number of the key that an operation notifies. They come in an order that no cache can foresee.
  @inline(__always)
  func key(for operation: Int) -> Int {
    Int(truncatingIfNeeded: ((scatter(operation) >> 32) &* UInt64(truncatingIfNeeded: keys ?? 1)) >> 32)
  }

  /// Receiver `n` is under key `n / observers`.
  func makeReceivers() -> [Receiver] {
    let receivers = (0..<registrations).map { Receiver(weight: $0 + 1) }
    if hasSideTables { for receiver in receivers { receiver.gainSideTable() } }
    return receivers
  }

  /// What one notification of a key adds to the sum.
  func weight(ofKey key: Int) -> Int { key * observers * observers + observers * (observers + 1) / 2 }
}

/// Looks random, and is the same in every run.
@inline(__always)
func scatter(_ number: Int) -> UInt64 {
  let first = UInt64(truncatingIfNeeded: number) &* 0x9E37_79B9_7F4A_7C15
  return (first ^ (first >> 32)) &* 0x9E37_79B9_7F4A_7C15
}
