import Observable
import TestSupport

/// Racing writers of a diamond and of two combined boxes, from outside and from a handler.
final class ValueRace: Sendable {
  private let boxes: [ObservableValue<Int>]
  private let feed: Emitter<Int>
  private let diamond: ReadOnlyValue<Int>
  private let sum: ReadOnlyValue<Int>
  private let written = [Tally(), Tally()]
  private let (diamondCalls, sumCalls, mixed) = (Tally(), Tally(), Tally())

  init(backend: Backend, census: Census) {
    boxes = (0..<2).map { _ in ObservableValue(0, backend: backend) }
    feed = Emitter(backend: backend)
    diamond = boxes[0].map { $0 * 2 }.combined(with: boxes[0].map { $0 }) { $0 - 2 * $1 }
    sum = boxes[0].combined(with: boxes[1], +)
    feed.subscribe { [boxes] in boxes[$0].modify { $0 += 1 } }.detach()
    diamond.events.subscribe(census.handler { [diamondCalls, mixed] in ($0 == 0 ? diamondCalls : mixed).add() })
      .detach()
    // Each call must be for one more than the call before.
    sum.events.subscribe(census.handler { [sumCalls] in if $0 == sumCalls.value { sumCalls.add() } }).detach()
  }

  /// Returns how many calls into the library it made.
  func act(_ random: inout SeededGenerator) -> Int {
    let index = random.below(2)
    written[index].add()
    if random.below(2) == 0 { feed.send(index) } else { boxes[index].modify { $0 += 1 } }
    if diamond.value != 0 { mixed.add() }
    return 2
  }

  func finish() -> [Check] {
    let total = written[0].value + written[1].value
    return [
      ("calls of the diamond", diamondCalls.value, written[0].value + 1), ("mixed values", mixed.value, 0),
      ("calls of the sum, in order", sumCalls.value, total + 1), ("the sum", sum.value, total),
    ]
  }
}
