import Dispatch
import Synchronization

/// Checks deliveries that arrive on other threads, where a `Tick` would be raced for.
///
/// Each receiver keeps a tally of its own. The last value that a run sends to each key is a receipt, and all others are
/// `nil`. A receiver signs the receipt with its tally, so the check adds no message, and receivers share nothing before.
final class Receipt: Sendable {
  private let missing: Atomic<Int>
  private let sum: Atomic<Int> = Atomic(0)
  private let complete: DispatchSemaphore = DispatchSemaphore(value: 0)

  private init(signatures: Int) { missing = Atomic(signatures) }

  /// Sends, and waits until all has arrived. If `patience` runs out first, the sum falls short.
  static func workload(
    _ sender: Sender<Receipt?>, _ shape: Shape, keeping kept: [AnyObject],
    patience: DispatchTimeInterval = usualPatience
  ) -> Workload {
    Workload(
      run: { operations, tick in
        let lasts = lastForEachKey(of: operations, shape)
        let receipt = Receipt(signatures: lasts.count * shape.observers)
        var next = operations.lowerBound
        for last in lasts {
          sender.run(next..<last, nil)
          next = last + 1
          sender.run(last..<next, receipt)
        }
        _ = receipt.complete.wait(timeout: .now() + patience)
        tick.sum.pointee &+= receipt.sum.load(ordering: .relaxed)
        extendLifetime(kept)
      }, churn: sender.churn)
  }

  fileprivate func sign(_ tally: Tally) {
    sum.wrappingAdd(tally.take(), ordering: .relaxed)
    if missing.subtract(1, ordering: .acquiringAndReleasing).newValue == 0 { complete.signal() }
  }

  private static func lastForEachKey(of operations: Range<Int>, _ shape: Shape) -> [Int] {
    var (seen, lasts) = ([Bool](repeating: false, count: shape.keys ?? 1), [Int]())
    for operation in operations.reversed() where !seen[shape.key(for: operation)] {
      seen[shape.key(for: operation)] = true
      lasts.append(operation)
      if lasts.count == seen.count { break }
    }
    return lasts.reversed()
  }
}

/// A receiver on another thread. Its calls must not overlap.
final class Inbox: Sendable {
  private let weight: Int
  private let tally: Tally = Tally()

  init(_ receiver: Receiver) { weight = receiver.weight }

  func heard(_ receipt: Receipt?) {
    tally.add(weight)
    receipt?.sign(tally)
  }
}

#if DEBUG
  /// In the test suite, a receiver's task may be in line behind every other test.
  private let usualPatience: DispatchTimeInterval = .seconds(600)
#else
  private let usualPatience: DispatchTimeInterval = .seconds(60)
#endif
