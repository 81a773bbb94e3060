import Observable

/// Whatever is being timed: one of our backends, or an alternative. The raw values are part of the JSON report.
enum Contender: String, CaseIterable {
  case ck, dispatch, lock
  case notificationCenter = "notification-center"
  case observation
  case bareLoop = "bare-loop"
  case dictionary
  case asyncStream = "async-stream"
  case box

  /// The baselines that a user would write to do the library's job.
  static let handWritten: [Contender] = [.lock, .dictionary, .asyncStream, .box]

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

  /// The table stays when the reference has gone.
  @_optimize(none)
  func gainSideTable() {
    weak let reference = self
    precondition(reference != nil)
  }

  func notify(with notification: any SubjectNotification) {
    heard(unsafeDowncast(notification, to: TickNote.self).tick)
  }
}

final class TickNote: SubjectNotification {
  let tick: Tick

  init(_ tick: Tick) { self.tick = tick }

  var data: Any? { tick }
}

/// One contender, set up for one scenario.
struct Sender<Message>: @unchecked Sendable {
  /// Does the numbered operations. Several threads call it at once if the scenario has several.
  let run: (Range<Int>, Message) -> Void
  /// Adds and removes one observer, under the key of the numbered operation.
  var churn: (Int) -> Void = { _ in }
}

/// What the harness times: a sender whose deliveries are all in the tick's sum when `run` returns.
typealias Workload = Sender<Tick>

struct Scenario {
  typealias Library = (Backend, Shape, [Receiver]) -> Workload
  typealias Baseline = (Shape, [Receiver]) -> Workload

  let name: String
  let summary: String
  /// Its heading in the plot.
  var group: String = ""
  var shape: Shape = Shape()
  /// Present if the receivers are on other threads.
  var load: Load?
  var isQuick: Bool = false
  /// Present if the figures are each observer's share of an operation: how many there are.
  var batch: Int?
  /// What an operation must add to the sum; by default, the weight of the key that it notifies.
  var expectedSum: ((Int) -> Int)?
  let library: Library
  var baselines: [Contender: Baseline] = [:]
}
