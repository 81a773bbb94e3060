import Foundation
import Observable
import TestSupport
import Testing

struct StateOperatorTests {
  @Test(arguments: Backend.available)
  func eachSubscriptionHasItsOwnState(_ backend: Backend) async {
    let emitter = Emitter<Int?>(backend: backend)
    let totals = emitter.events.scan(100) { $0 + ($1 ?? 0) }
    let (first, rest, all) = (
      totals.values(), emitter.events.dropFirst(2).values(), emitter.events.dropFirst(0).values()
    )
    emitter.send(1)
    let second = totals.values()
    for value in [2, nil] { emitter.send(value) }
    emitter.finish()
    #expect(await [first.all, second.all] == [[101, 103, 103], [102, 102]])
    #expect(await [rest.all, all.all] == [[nil], [1, 2, nil]])
  }

  @Test(arguments: Backend.available)
  func resultsLeaveInTheOrderOfMakingUnderRacingSenders(_ backend: Backend) {
    let (emitter, log) = (Emitter<Int>(backend: backend), Log<Int>())
    let token = emitter.events.scan(0, +).subscribe(log.add)
    onThreads(4) { _ in for _ in 0..<2000 { emitter.send(1) } }
    #expect(log.value == Array(1...8000))
    token.cancel()
  }

  @Test(arguments: Backend.available)
  func prefixLeavesItsOwnSourceAndNoOther(_ backend: Backend) async {
    let (box, brief, lasting) = (
      ObservableValue(0, backend: backend), Emitter<Int>(backend: backend), Emitter<Int>(backend: backend)
    )
    let stream = lasting.events.merged(with: brief.events.prefix(2)).merged(with: box.events.prefix(1))
      .merged(with: box.map { $0 + 100 }.events.prefix(2)).merged(with: lasting.events.prefix(0)).values()
    for value in 1...3 {
      brief.send(value)
      box.value = value
    }
    #expect(box.observerCount == 0 && brief.observerCount == 0)
    lasting.send(9)
    lasting.finish()
    #expect(await stream.all == [0, 100, 1, 101, 2, 9])
  }

  @Test func latestStaysSubscribedWhileItIsHeldOrFollowed() {
    let (emitter, log) = (Emitter<Int>(), Log<Int>())
    var latest = Optional(emitter.events.latest(initial: 0))
    emitter.send(1)
    #expect(latest?.value == 1)
    let token = latest!.map { $0 }.events.subscribe(log.add)
    latest = nil
    emitter.send(2)
    token.cancel()
    #expect(log.value == [1, 2] && emitter.observerCount == 0)
  }

  @Test func latestKeepsItsValueAndEndsWithItsSource() async {
    let emitter = Emitter<Int>()
    let latest = emitter.events.latest(initial: 0)
    let stream = latest.values
    emitter.send(1)
    emitter.finish()
    #expect(await [stream.all, latest.values.all] == [[0, 1], [1]] && latest.value == 1)
  }

  @Test(arguments: [Events<Int>.BufferingPolicy.bufferingNewest(2), .bufferingOldest(2)])
  func onDropIsCalledForEachDropAndIsReleasedWithTheSource(policy: Events<Int>.BufferingPolicy) {
    let (emitter, stream, log, census) = (Emitter<Int>(), Locked<ObserverStream<Int>?>(nil), Log<Int>(), Census())
    stream.value = emitter.events.onDrop { [note = census.handler(log.add)] in note(stream.value!.droppedCount) }
      .values(bufferingPolicy: policy)
    for value in 0..<5 { emitter.send(value) }
    emitter.finish()
    #expect(log.value == [1, 2, 3] && census.alive == 0)
  }

  #if compiler(>=6.3)
    @Test(.withoutSanitizer, arguments: ["dropFirst", "prefix", "debounce", "throttle", "finishAndWait"])
    func aNegativeAmountStopsWithAMessage(name: String) async {
      let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
        [name = name as String] in
        let emitter = Emitter<Int>()
        switch name {
        case "dropFirst": _ = emitter.events.dropFirst(-1)
        case "prefix": _ = emitter.events.prefix(-1)
        case "debounce": _ = emitter.events.debounce(for: .seconds(-1))
        case "throttle": _ = emitter.events.throttle(for: .seconds(-1))
        default: await emitter.finishAndWait(timeout: .seconds(-1))
        }
      }
      #expect(message(of: result).contains("\(name) was given -1"))
    }
  #endif
}
