import Observable
import TestSupport

/// Racing writers of separate graphs, while `flatMap`s and subscribers that come and go join those and part them again.
final class GraphRace: Sendable {
  private let boxes: [ObservableValue<Int>]
  private let choice: ObservableValue<Int>
  private let chosen: ReadOnlyValue<Int>
  private let census: Census
  private let (lastChosen, backwards) = (Locked(0), Tally())

  init(backend: Backend, census: Census) {
    boxes = (0..<6).map { _ in ObservableValue(0, backend: backend) }
    choice = ObservableValue(0, backend: backend)
    chosen = choice.flatMap { [boxes] in boxes[$0].map { $0 } }.removeDuplicates()
    self.census = census
    chosen.events.subscribe(census.handler { [lastChosen] in lastChosen.value = $0 }).detach()
  }

  /// Returns how many calls into the library it made.
  func act(_ random: inout SeededGenerator) -> Int {
    let (first, second) = (boxes[random.below(boxes.count)], boxes[random.below(boxes.count)])
    switch random.below(8) {
    case 0:
      choice.value = random.below(boxes.count)
    case 1, 2:
      // The boxes only rise, and the first call must include what had been written.
      let last = Locked(first.value + second.value)
      let token = first.combined(with: second, +).events.subscribe(
        census.handler { [backwards] sum in last.with { if exchange(&$0, with: sum) > sum { backwards.add() } } })
      for box in [first, second] { box.modify { $0 += 1 } }
      token.cancel()
    default:
      first.modify { $0 += 1 }
      _ = chosen.value
    }
    return 2
  }

  func finish() -> [Check] {
    [
      ("the last call of a flatMap", lastChosen.value, boxes[choice.value].value),
      ("its value", chosen.value, lastChosen.value), ("sums that went backwards", backwards.value, 0),
    ]
  }
}
