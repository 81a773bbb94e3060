import Foundation
import Observable
import TestSupport
import Testing

extension Int {
  fileprivate mutating func add(_ amount: () throws -> Int) rethrows { self += try amount() }

  fileprivate mutating func addOne(after gate: TaskGate) async {
    await gate.pass()
    self += 1
  }
}

struct InPlaceTests {
  private final class Model: @unchecked Sendable {
    @ObservableValue var count = 0
  }

  @Test(arguments: Backend.available)
  func changesInPlaceOnFourThreadsLoseNothing(_ backend: Backend) {
    let (box, stock, model) = (
      ObservableValue(0, backend: backend), ObservableDictionary(["a": 0], backend: backend), Model()
    )
    let log = Log<Int>()
    let token = box.events.subscribe(log.add)
    onThreads(4) { _ in
      for _ in 0..<2000 {
        box.value += 1
        stock["a"]! += 1
        model.count += 1
      }
    }
    #expect([box.value, stock["a"], model.count] == [8000, 8000, 8000] && log.value == Array(0...8000))
    token.cancel()
  }

  @Test func itMayReadItsBoxAndGetsTheOldValue() {
    let box = ObservableValue(3)
    box.value.add { box.value + box.map { $0 }.value }
    #expect(box.value == 9)
  }

  @Test func aThrowLeavesTheBoxUsable() {
    let box = ObservableValue(3)
    #expect(throws: CancellationError.self) { try box.value.add { throw CancellationError() } }
    Worker { box.value += 1 }.join()
    #expect(box.value == 4)
  }

  @Test func oneThatSuspendsMayEndOnAnotherThread() async {
    let (box, gate) = (ObservableValue(0), TaskGate())
    let task = Task { await box.value.addOne(after: gate) }
    await gate.waitForArrivals()
    #expect(box.value == 0)
    await offThePool {
      let writer = Worker { box.value += 10 }
      gate.open()
      writer.join()
    }
    await task.value
    #expect(box.value == 11)
  }

  @Test func swappingTwoKeysIsOneChange() {
    let (stock, log) = (ObservableDictionary(["a": 1, "b": 2]), Log<Int>())
    let token = stock.changes.subscribe { log.add($0.count) }
    swap(&stock["a"], &stock["b"])
    #expect(stock.snapshot == ["a": 2, "b": 1] && log.value == [2, 2])
    token.cancel()
  }

  #if compiler(>=6.3)
    @Test(.withoutSanitizer)
    func writingToTheBoxInsideOneStopsWithAMessage() async {
      let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
        let box = ObservableValue(0)
        box.value.add { box.modify { $0 } }
      }
      #expect(message(of: result).contains("during a change in place"))
    }
  #endif
}
