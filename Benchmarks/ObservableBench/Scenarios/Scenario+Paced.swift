import Foundation

/// The scenarios that send one value at a time to receivers that are idle.
extension Scenario {
  /// Long enough for the receivers' threads to stop spinning and sleep. What they burn until then is counted.
  private static let pauseSeconds: Double = 0.002

  init(pacedTo receivers: Int, _ destination: Shape.Destination) {
    let (size, kind) = (Size.text(receivers), destination.rawValue)
    let flooded = Scenario("", .emitter, Shape(observers: receivers, destination: destination))
    self.init(
      name: "paced-\(kind)-\(size)",
      summary: "one delivery's share of the processor time of a send to \(size) idle \(kind)s",
      shape: flooded.shape, load: .paced, isQuick: true, batch: receivers,
      library: { Self.oneAtATime(flooded.library($0, $1, $2)) },
      baselines: flooded.baselines.mapValues { baseline in { Self.oneAtATime(baseline($0, $1)) } })
  }

  /// A workload returns when all that it sent has arrived.
  static func oneAtATime(_ workload: Workload) -> Workload {
    Workload { operations, tick in
      for operation in operations {
        workload.run(operation..<operation + 1, tick)
        Thread.sleep(forTimeInterval: pauseSeconds)
      }
    }
  }
}
