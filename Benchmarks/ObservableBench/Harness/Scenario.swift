import Observable

/// Whatever is being timed: one of our backends, or an alternative. The raw values are part of the JSON report.
enum Contender: String, CaseIterable {
  case ck, dispatch, lock
  case notificationCenter = "notification-center"
  case observation
  case bareLoop = "bare-loop"

  init(_ backend: Backend) { self = backend == .concurrencyKit ? .ck : .dispatch }

  var isBaseline: Bool { self != .ck && self != .dispatch }
}

/// The message of every notification: where the sending thread counts its deliveries. Each thread has its own, so
/// that counting makes threads share nothing.
struct Tick: @unchecked Sendable {
  let sum: UnsafeMutablePointer<Int>
}

protocol Listener: AnyObject, Sendable {
  func heard(_ tick: Tick)
}

/// Adds its own weight to the sum, so that a delivery to the wrong observer shows as well as a lost one.
final class Receiver: Listener, Observer {
  let weight: Int

  init(weight: Int) { self.weight = weight }

  @inline(never)
  func heard(_ tick: Tick) { tick.sum.pointee &+= weight }

  func notify(with notification: any SubjectNotification) {
    heard(unsafeDowncast(notification, to: TickNote.self).tick)
  }
}

final class TickNote: SubjectNotification {
  let tick: Tick

  init(_ tick: Tick) { self.tick = tick }

  var data: Any? { tick }
}

/// How many observers, keys and threads a scenario has.
struct Shape: Equatable {
  /// Under each key.
  var observers: Int = 1
  var keys: Int?
  var threads: Int = 1

  var registrations: Int { observers * (keys ?? 1) }

  /// The key that an operation notifies. They come in an order that no cache can foresee.
  @inline(__always)
  func key(for operation: Int) -> Int {
    let first = UInt64(truncatingIfNeeded: operation) &* 0x9E37_79B9_7F4A_7C15
    let second = (first ^ (first >> 32)) &* 0x9E37_79B9_7F4A_7C15
    return Int(truncatingIfNeeded: ((second >> 32) &* UInt64(truncatingIfNeeded: keys ?? 1)) >> 32)
  }

  /// Receiver `n` is under key `n / observers`.
  func makeReceivers() -> [Receiver] { (0..<registrations).map { Receiver(weight: $0 + 1) } }

  /// What one notification of a key adds to the sum.
  func weight(ofKey key: Int) -> Int { key * observers * observers + observers * (observers + 1) / 2 }
}

/// One contender, set up for one scenario.
struct Workload: @unchecked Sendable {
  /// Does the numbered operations. Several threads call it at once if the scenario has several.
  let run: (Range<Int>, Tick) -> Void
  /// Adds and removes one observer.
  var churn: () -> Void = {}
}

struct Scenario {
  let name: String
  let summary: String
  var shape: Shape = Shape()
  var isQuick: Bool = false
  /// Whether another thread adds and removes all the while.
  var hasChurn: Bool = false
  /// Present if one operation adds and removes every observer; the figures are then for each of them.
  var batch: Int?
  /// What an operation must add to the sum; by default, the weight of the key that it notifies.
  var expectedSum: ((Int) -> Int)?
  let library: (Backend, Shape, [Receiver]) -> Workload
  var baselines: [Contender: (Shape, [Receiver]) -> Workload] = [:]
}
