import Foundation
import Observation

/// The other things that one might use, each doing the scenario's job in its own natural way.
enum Alternatives {
  /// The limit: the callbacks alone, with no table, no weak reference and no thread safety.
  static func bareLoop(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let listeners = receivers.map(Unmanaged.passUnretained)
    return Workload { operations, tick in
      for operation in operations {
        let first = shape.key(for: operation) * shape.observers
        for index in first..<first + shape.observers { listeners[index]._withUnsafeGuaranteedRef { $0.heard(tick) } }
      }
    }
  }

  /// One name for each key.
  static func notificationCenter(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let (center, names) = (NotificationCenter(), shape.strings.map { Notification.Name($0) })
    let tokens = receivers.enumerated().map { index, receiver in
      center.addObserver(forName: names[index / shape.observers], object: nil, queue: nil) {
        receiver.heard(($0.object as! TickNote).tick)
      }
    }
    return Workload { operations, tick in
      let note = TickNote(tick)
      for operation in operations { center.post(name: names[shape.key(for: operation)], object: note) }
      extendLifetime(tokens)
    }
  }

  /// Observation reports one change for each time that it is asked, so every observer asks again for each.
  static func observation(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let model = Model()
    return Workload { operations, tick in
      for _ in operations {
        for receiver in receivers { withObservationTracking({ _ = model.value }, onChange: { receiver.heard(tick) }) }
        model.value += 1
      }
    }
  }
}

@Observable
private final class Model {
  var value: Int = 0
}
