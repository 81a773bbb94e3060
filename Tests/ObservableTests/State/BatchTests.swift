import Observable
import TestSupport
import Testing

/// Promise: One call for a change.
struct BatchTests {
  @Test(arguments: Backend.available)
  func ownSubscribersGetEveryChangeAndDerivedOnesOneCallAllAtTheEnd(_ backend: Backend) {
    let (box, stock) = (ObservableValue(0, backend: backend), ObservableDictionary(["a": 0], backend: backend))
    let log = Log<String>()
    let tokens = [
      box.combined(with: stock.value(for: "a")) { "sum \($0 + $1!)" }.events.subscribe(log.add),
      box.events.subscribe { log.add("box \($0)") }, stock.events(key: "a").subscribe { log.add("key \($0!)") },
    ]
    log.value = []
    let result = withBatchedChanges {
      box.value = 1
      withBatchedChanges { stock["a"] = 10 }
      box.value += 1
      #expect(log.value.isEmpty)
      return box.map { $0 * 2 }.value
    }
    #expect(result == 4 && log.value == ["box 1", "box 2", "key 10", "sum 12"])
    extendLifetime(tokens)
  }

  @Test func aThrowEndsItAndUndoesNothing() {
    let (box, log) = (ObservableValue(0), Log<Int>())
    let token = box.map { $0 }.events.subscribe(log.add)
    #expect(throws: CancellationError.self) {
      try withBatchedChanges {
        box.value = 1
        throw CancellationError()
      }
    }
    box.value = 2
    #expect(log.value == [0, 1, 2])
    token.cancel()
  }

  @Test func itDoesNotWaitForItsOwnBacklog() {
    let (box, own, derived) = (ObservableValue(0), Log<Int>(), Log<Int>())
    let tokens = [box.events.subscribe(own.add), box.map { $0 }.events.subscribe(derived.add)]
    withBatchedChanges { for value in 1...5000 { box.value = value } }
    #expect(own.value == Array(0...5000) && derived.value == [0, 5000])
    extendLifetime(tokens)
  }

  @Test(arguments: [false, true])
  func nobodyIsCalledWithAPartOfAnotherThreadsBatch(joinsMeanwhile: Bool) {
    let (boxes, gate, log) = ((0..<3).map { _ in ObservableValue(0) }, Gate(), Log<[Int]>())
    let all = ReadOnlyValue.combining(boxes.map(\.readOnly))
    var token = joinsMeanwhile ? nil : all.events.subscribe(log.add)
    log.value = []
    let writer = Worker {
      withBatchedChanges {
        boxes[0].value = 1
        gate.pass()
        boxes[1].value = 1
      }
    }
    gate.waitForArrival()
    boxes[2].value = 1
    token = token ?? all.events.subscribe(log.add)
    #expect(log.value.isEmpty)
    gate.open()
    writer.join()
    #expect(log.value == [[1, 1, 1]])
    token?.cancel()
  }

  @Test func anOpenBatchHoldsBackNoUnrelatedBox() {
    let (box, other, log) = (ObservableValue(0), ObservableValue(0), Log<Int>())
    let tokens = [box, other].map { $0.map { $0 }.events.subscribe(log.add) }
    withBatchedChanges {
      box.value = 1
      Worker { other.value = 2 }.join()
      #expect(log.value == [0, 0, 2])
    }
    #expect(log.value == [0, 0, 2, 1])
    extendLifetime(tokens)
  }

  @Test func aSubscriptionThatComesAndGoesInsideItLosesNobodyACall() {
    let (box, log) = (ObservableValue(0), Log<Int>())
    let token = box.map { $0 }.events.subscribe(log.add)
    withBatchedChanges {
      box.value = 1
      box.map { -$0 }.events.subscribe(log.add).cancel()
    }
    #expect(log.value == [0, 1])
    token.cancel()
  }
}
