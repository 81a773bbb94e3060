import Foundation
import Observable
import TestSupport

/// One sender against one canceller, with nothing else in either loop, to hit the few nanoseconds in which a cursor
/// waits in a store buffer. Returns how many waits there were, and how many left a call running.
func raceCancelAndWait(on backend: Backend, seconds: Double) -> (waits: Int, late: Int) {
  final class Shared: @unchecked Sendable {
    let stop = Tally()
    let lastWaited = Tally()
    let late = Tally()
    var ballast = [UInt8](repeating: 0, count: 32 << 20)
  }
  let (emitter, shared, deadline) = (Emitter<Int>(backend: backend), Shared(), Date(timeIntervalSinceNow: seconds))
  // Stores that miss the cache keep the next cursor in the buffer behind them.
  emitter.subscribe { value in
    for step in 0..<8 { shared.ballast[(value &* 8 &+ step) &* 1_000_003 & (32 << 20 - 1)] = 1 }
  }.detach()
  let sender = Worker {
    var value = 0
    while shared.stop.value == 0 {
      value += 1
      emitter.send(value)
    }
  }
  var waits = 0
  while Date() < deadline {
    waits += 1
    let token = emitter.subscribe { [waits] _ in
      for _ in 0..<300 where shared.lastWaited.value >= waits { return shared.late.add() }
    }
    for _ in 0..<waits % 400 { _ = shared.stop.value }
    token.cancelAndWait()
    shared.lastWaited.add()
  }
  shared.stop.add()
  sender.join()
  return (waits, shared.late.value)
}
