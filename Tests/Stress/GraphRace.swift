import Observable
import TestSupport

/// Racing writers of separate graphs, while `flatMap`s, computed values and subscribers that come and go join those and part
/// them again.
final class GraphRace: Sendable {
  /// They only rise.
  private let boxes: [ObservableValue<Int>]
  /// Each copies one of `boxes` from a handler, so it is never the higher of the two.
  private let copies: [ObservableValue<Int>]
  /// Batches move amounts between these, so they add up to nothing.
  private let accounts: [ObservableValue<Int>]
  private let choice: ObservableValue<Int>
  private let chosen: ReadOnlyValue<Int>
  /// How far the chosen box is ahead of its copy, found in two ways.
  private let leads: [ReadOnlyValue<Int>]
  private let census: Census
  private let tokens: [ObserverToken]
  private let (lastChosen, backwards, uncaused, parts) = (Locked(0), Tally(), Tally(), Tally())

  init(backend: Backend, census: Census) {
    let make = { (count: Int) in (0..<count).map { _ in ObservableValue(0, backend: backend) } }
    let (boxes, copies, accounts, choice) = (make(6), make(6), make(3), make(1)[0])
    (self.boxes, self.copies, self.accounts, self.choice, self.census) = (boxes, copies, accounts, choice, census)
    chosen = choice.flatMap { boxes[$0].map { $0 } }.removeDuplicates()
    leads = [
      .computed { boxes[choice.value].value - copies[choice.value].value },
      choice.flatMap { index in boxes[index].flatMap { value in copies[index].map { value - $0 } } },
    ]
    let balance = ReadOnlyValue.computed { choice.value % 2 == 0 ? accounts.reduce(0) { $0 + $1.value } : 0 }
    tokens =
      zip(boxes, copies).map { box, copy in box.events.subscribe(census.handler { copy.value = $0 }) }
      + leads.map { [uncaused] in $0.events.subscribe(census.handler { if $0 < 0 { uncaused.add() } }) } + [
        balance.events.subscribe(census.handler { [parts] in if $0 != 0 { parts.add() } }),
        chosen.events.subscribe(census.handler { [lastChosen] in lastChosen.value = $0 }),
      ]
  }

  /// Returns how many calls into the library it made.
  func act(_ random: inout SeededGenerator) -> Int {
    let index = random.below(boxes.count)
    let (first, second) = (boxes[index], boxes[random.below(boxes.count)])
    switch random.below(12) {
    case 0:
      choice.value = index
    case 1, 2:
      // The first call must include what had been written.
      let last = Locked(first.value + second.value)
      let token = first.combined(with: second, +).events.subscribe(
        census.handler { [backwards] sum in last.with { if exchange(&$0, with: sum) > sum { backwards.add() } } })
      for box in [first, second] { box.modify { $0 += 1 } }
      token.cancel()
    case 3:
      let lead = first.combined(with: copies[index], -)
      lead.events.once(census.handler { [uncaused] in if $0 < 0 { uncaused.add() } }).detach()
      if lead.value < 0 || leads[index % 2].value < 0 { uncaused.add() }
    case 4, 5:
      let (from, to) = (accounts[index % 3], accounts[random.below(3)])
      withBatchedChanges {
        from.value -= 1
        to.value += 1
      }
    case 6:
      let sum = ReadOnlyValue.combining(accounts.map(\.readOnly)).map { $0.reduce(0, +) }
      sum.events.once(census.handler { [parts] in if $0 != 0 { parts.add() } }).detach()
    case 7:
      let brief = ObservableValue(0)
      brief.combined(with: ObservableValue(0), +).events.subscribe(census.handler()).detach()
      let token = brief.combined(with: first, +).events.subscribe(census.handler())
      brief.finish()
      token.cancel()
    default:
      first.value += 1
      _ = chosen.value
    }
    return 2
  }

  func finish() -> [Check] {
    [
      ("the last call of a flatMap", lastChosen.value, boxes[choice.value].value),
      ("its value", chosen.value, lastChosen.value), ("sums that went backwards", backwards.value, 0),
      ("writes shown without their cause", uncaused.value, 0), ("calls with a part of a batch", parts.value, 0),
      ("the lead of a box at rest", leads[0].value + leads[1].value, 0),
    ]
  }
}
