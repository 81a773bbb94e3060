import Foundation
import Observable
import TestSupport
import Testing

struct ComputedTests {
  @Test(arguments: Backend.available)
  func itFollowsWhatItsLastRunRead(_ backend: Backend) {
    let (isLeft, left, right) = (
      ObservableValue(true, backend: backend), ObservableValue(1, backend: backend),
      ObservableValue(2, backend: backend)
    )
    let (runs, log, double) = (Locked(0), Log<Int>(), right.map { $0 * 2 })
    let token = ReadOnlyValue.computed { (isLeft.value ? left.value : double.value) + 0 * runs.increment() }
      .events.subscribe(log.add)
    right.value = 3
    left.value = 4
    isLeft.value = false
    left.value = 5
    right.value = 6
    #expect(log.value == [1, 4, 6, 12] && runs.value == 4)
    #expect(left.observerCount == 0 && right.observerCount == 1)
    token.cancel()
  }

  @Test func eachWayOfReadingADictionaryFollowsJustThat() {
    let (stock, logs) = (ObservableDictionary(["a": 1]), (0..<4).map { _ in Log<Int>() })
    let values: [ReadOnlyValue<Int>] = [
      .computed { stock["a"] ?? 0 }, .computed { stock.count }, .computed { stock.snapshot.values.reduce(0, +) },
      .computed { stock.readOnly["b"] ?? 0 },
    ]
    let tokens = zip(values, logs).map { $0.events.subscribe($1.add) }
    stock["a"] = 2
    stock["b"] = 10
    stock["a"] = nil
    #expect(logs.map(\.value) == [[1, 2, 0], [1, 2, 1], [1, 2, 12, 10], [0, 10]])
    extendLifetime(tokens)
  }

  @Test func aGuardKeepsATransformFromAnInputThatItCannotTake() {
    let (box, log) = (ObservableValue<Int?>(1), Log<Int>())
    let forced = box.map { $0! }
    let token = ReadOnlyValue.computed { box.value == nil ? 0 : forced.value }.events.subscribe(log.add)
    for value in [2, nil, 3] { box.value = value }
    #expect(log.value == [1, 2, 0, 3])
    token.cancel()
  }

  @Test func readsInWithoutTrackingInATransformAndInAHandlerAddNoInput() {
    let (box, other, bell, log) = (ObservableValue(1), ObservableValue(0), Emitter<Void>(), Log<Int>())
    let mapped = box.map { $0 + other.value }
    let tokens = [
      bell.subscribe { _ = other.value },
      ReadOnlyValue.computed {
        bell.send()
        return mapped.value + withoutTracking { other.value }
      }.events.subscribe(log.add),
    ]
    other.value = 10
    box.value = 2
    #expect(log.value == [1, 22])
    extendLifetime(tokens)
  }

  /// The write of the second box comes between the body's two reads.
  /// Promise: One moment.
  @Test(arguments: [false, true])
  func anInputThatIsFoundLateIsOfOneMomentWithTheOthers(isFollowed: Bool) {
    let (first, second, gate, log) = (ObservableValue(0), ObservableValue(0), Gate(), Log<[Int]>())
    let pair = ReadOnlyValue.computed {
      let value = first.value
      if value == 1 { gate.pass() }
      return [value, value == 0 ? 0 : second.value]
    }
    let token = isFollowed ? pair.events.subscribe(log.add) : nil
    let worker = Worker {
      first.value = 1
      if !isFollowed { log.value = [[0, 0], pair.value] }
    }
    gate.waitForArrival()
    for box in [first, second] { box.value = 2 }
    gate.open()
    worker.join()
    #expect(log.value == [[0, 0], [2, 2]])
    token?.cancel()
  }

  @Test func itKeepsItsBoxesOnlyAsItsBodyDoes() async {
    let census = Census()
    var box: ObservableValue<OnRelease>? = ObservableValue(census.member())
    let stream = ReadOnlyValue.computed { [weak box] in box?.value != nil }.values
    box = nil
    #expect(await stream.all == [true])
    #expect(census.alive == 0)
  }

  #if compiler(>=6.3)
    @Test(.withoutSanitizer, arguments: [false, true])
    func aBodyThatReadsItsOwnResultStopsWithAMessage(isSubscribed: Bool) async {
      let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
        [isSubscribed = isSubscribed as Bool] in
        let own = Locked<ReadOnlyValue<Int>?>(nil)
        own.value = .computed { own.value!.value + 1 }
        if isSubscribed { own.value!.events.subscribe { _ in }.cancel() } else { _ = own.value!.value }
      }
      #expect(message(of: result).contains("reads its own result"))
    }
  #endif
}
