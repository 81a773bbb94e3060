import Foundation
import Observable
import TestSupport

/// Racing transfers between the keys of a dictionary, and subscribers of each kind that join in the middle.
final class DictionaryRace: Sendable {
  private static let keys = Array(0..<4)

  private let accounts: ObservableDictionary<Int, Int>
  private let total: ReadOnlyValue<Int>
  private let (merged, hasEnded) = (Locked([Int: Int]()), DispatchSemaphore(value: 0))
  private let (transfers, totalCalls, halves, gaps) = (Tally(), Tally(), Tally(), Tally())

  init(backend: Backend, census: Census) {
    accounts = ObservableDictionary(backend: backend)
    total = ReadOnlyValue.combining(Self.keys.map(accounts.value(for:))).map { $0.reduce(0) { $0 + ($1 ?? 0) } }
    total.events.subscribe(census.handler { [totalCalls, halves] in ($0 == 0 ? totalCalls : halves).add() }).detach()
    Task.detached { [stream = accounts.mergedChanges(), merged, gaps, hasEnded] in
      for await changes in stream { Self.apply(changes, to: merged, gaps) }
      hasEnded.signal()
    }
  }

  private static func apply(_ changes: DictionaryChanges<Int, Int>, to copy: Locked<[Int: Int]>, _ gaps: Tally) {
    copy.with { copy in
      gaps.add(changes.count { copy[$0.key] != $0.oldValue })
      changes.apply(to: &copy)
      if copy.values.reduce(0, +) != 0 { gaps.add() }
    }
  }

  /// Returns how many calls into the library it made.
  func act(_ random: inout SeededGenerator) -> Int {
    let (from, to, way, copy) = (random.below(4), random.below(4), random.below(8), Locked([Int: Int]()))
    let events = way == 0 ? accounts.changes : way == 1 ? accounts.changes(keys: Self.keys) : nil
    let token = events?.subscribe { [gaps] in Self.apply($0, to: copy, gaps) }
    transfers.add()
    accounts.modify { editor in
      editor[from, default: 0] -= 1
      editor[to, default: 0] += 1
      if from != to, editor[from] == 0 { editor[from] = nil }
    }
    if total.value != 0 || accounts.snapshot.values.reduce(0, +) != 0 { halves.add() }
    token?.cancel()
    return 3
  }

  func finish() -> [Check] {
    accounts.finish()
    hasEnded.waitOrStop("a merged stream to end")
    return [
      ("calls of the total", totalCalls.value, transfers.value + 1), ("half transfers", halves.value, 0),
      ("gaps and repeats", gaps.value, 0), ("merged copies that differ", merged.value == accounts.snapshot ? 0 : 1, 0),
    ]
  }
}
