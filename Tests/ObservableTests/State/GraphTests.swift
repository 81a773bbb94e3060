import CSandbox
import Foundation
import Observable
import TestSupport
import Testing

struct GraphTests {
  /// Promise: Shared work.
  @Test(arguments: Backend.available)
  func eachTransformRunsOnceForAChangeAndOnceAtMostForARead(_ backend: Backend) {
    let (box, other) = (ObservableValue(0, backend: backend), ObservableValue(0, backend: backend))
    let (runs, log) = (Locked(0), Log<Int>())
    var (left, right) = (box.readOnly, box.map { $0 + 1 })
    for _ in 0..<30 {
      (left, right) = (
        left.combined(with: right) { min($0, $1) + 0 * runs.increment() },
        left.combined(with: right) { max($0, $1) + 0 * runs.increment() }
      )
    }
    let top = left.combined(with: right, +).combined(with: other, +)
    func runsOf(_ body: () -> Void) -> Int {
      runs.value = 0
      body()
      return runs.value
    }
    #expect(runsOf { _ = top.value } == 60 && top.value == 1)
    var tokens: [ObserverToken] = []
    #expect(runsOf { tokens = [top, top, left].map { $0.events.subscribe(log.add) } } == 60)
    for value in 1...2 { #expect(runsOf { box.value = value } == 60) }
    #expect(runsOf { other.value = 10 } == 0)
    #expect(runsOf { _ = top.value } == 0 && top.value == 15)
    #expect(log.value == [1, 1, 0, 3, 3, 1, 5, 5, 2, 15, 15])
    tokens.removeAll()
    #expect(runsOf { box.value = 3 } == 0)
  }

  @Test(arguments: Backend.available)
  func aBoxsOwnSubscribersComeFirstAndThenThoseOfDerivedValuesInTheOrderOfAdding(_ backend: Backend) {
    let (box, log, owner) = (ObservableValue(0, backend: backend), Log<Int>(), Ear())
    let (near, far) = (box.map { $0 }, box.map { $0 }.map { $0 })
    var tokens: [ObserverToken] = []
    for (index, value) in [box.readOnly, far, near, box.readOnly, far, far, near].enumerated() {
      tokens.append(value.events.subscribe { if $0 > 0 { log.add(index) } })
      if index == 4 { box.subscribe(owner) { _, _ in log.add(-1) } }
    }
    for value in 1...2 { box.value = value }
    #expect(log.value == [0, 3, -1, 1, 2, 4, 5, 6, 0, 3, -1, 1, 2, 4, 5, 6])
    #expect(box.observerCount == 8 && box.debugDescription.contains("with 8 subscribers"))
    extendLifetime((tokens, owner))
  }

  @Test(arguments: Backend.available)
  func aSubscriberThatIsCancelledFirstIsSkippedWithItsTransform(_ backend: Backend) {
    let (box, later, log) = (ObservableValue<Int?>(1, backend: backend), Log<ObserverToken>(), Log<Int>())
    let first = box.map { $0 == nil }.events.subscribe { if $0 { later.value = [] } }
    later.value = [box.map { $0! }.events.subscribe(log.add), box.map { -$0! }.events.subscribe(log.add)]
    for value in [2, nil, 3] { box.value = value }
    #expect(log.value == [1, -1, 2, -2])
    first.cancel()
  }

  @Test(arguments: Backend.available)
  func aBoxUnsubscribesFromWhatIsDerivedFromItAndNothingElse(_ backend: Backend) {
    let (boxes, owner, log, held) = (
      (0..<3).map { _ in ObservableValue(0, backend: backend) }, Ear(), Log<Int>(), HeldQueue()
    )
    let sum = boxes[0].combined(with: boxes[1], +)
    sum.events.subscribe(owner, delivery: .queue(held.queue)) { log.add($1) }
    boxes[2].map { $0 }.events.subscribe(owner) { log.add($1) }
    let token = sum.events.subscribe { log.add(-$0) }
    boxes[2].unsubscribe(token)
    boxes[1].unsubscribe(owner)
    boxes[0].value = 1
    boxes[0].unsubscribe(token)
    for box in boxes { box.value = 7 }
    held.drain()
    #expect(log.value == [0, 0, -1, 7])
  }

  @Test(arguments: Backend.available)
  func aWriteThatAChangeCausesIsNotShownWithoutIt(_ backend: Backend) {
    let (order, invoice) = (ObservableValue(0, backend: backend), ObservableValue(0, backend: backend))
    let log = Log<[Int]>()
    let tokens = [
      order.events.subscribe { invoice.value = $0 },
      order.combined(with: invoice) { [$0, $1] }.events.subscribe(log.add),
    ]
    order.value = 1
    #expect(log.value == [[0, 0], [1, 0], [1, 1]])
    extendLifetime(tokens)
  }

  @Test(arguments: Backend.available)
  func theFirstValueIncludesAWriteThatWaitsInTheBacklog(_ backend: Backend) {
    let (box, gate, log) = (ObservableValue(0, backend: backend), Gate(), Log<Int>())
    let double = box.map { $0 * 2 }
    let slow = double.events.subscribe { if $0 == 2 { gate.pass() } }
    let writer = Worker { box.value = 1 }
    gate.waitForArrival()
    box.value = 2
    #expect(double.value == 4)
    let late = double.events.subscribe(log.add)
    box.value = 3
    gate.open()
    writer.join()
    #expect(log.value == [4, 6])
    extendLifetime((slow, late))
  }

  @Test func aReadInACallbackSeesTheWriteThatIsQueued() {
    let (box, log) = (ObservableValue(0), Log<Int>())
    let double = box.map { $0 * 2 }
    let token = double.events.subscribe {
      if $0 == 2 { box.value = 5 }
      log.add(double.value)
    }
    box.value = 1
    #expect(log.value == [0, 10, 10])
    token.cancel()
  }

  @Test func anEqualResultStopsAndStaysTheValue() {
    let (box, runs, log) = (ObservableValue(0), Locked(0), Log<Int>())
    let coarse = box.readOnly.removeDuplicates { $1 - $0 < 3 }
    let token = coarse.map { $0 + 0 * runs.increment() }.events.subscribe(log.add)
    for value in 1...7 { box.value = value }
    #expect(log.value == [0, 3, 6] && runs.value == 3 && coarse.value == 6)
    token.cancel()
    #expect(coarse.value == 7)
  }

  @Test(arguments: Backend.available)
  func flatMapComputesNothingForWhatItLeavesAndLetsGoOfIt(_ backend: Backend) {
    let (box, census, log) = (ObservableValue<Int?>(1, backend: backend), Census(), Log<Int>())
    let value = box.flatMap { choice in
      choice == nil ? ObservableValue(census.member()).map { _ in 0 } : box.map { $0! * 10 }
    }
    let token = value.events.subscribe(log.add)
    box.value = nil
    #expect(census.alive == 1)
    box.value = 2
    #expect(log.value == [10, 0, 20] && census.alive == 0)
    token.cancel()
    #expect(box.observerCount == 0)
  }

  @Test(arguments: Backend.available)
  func flatMapStillTurnsAfterChangesInWhichItDidNot(_ backend: Backend) {
    let (box, runs, log) = (ObservableValue(1, backend: backend), Log<Int>(), Log<Int>())
    let tens = box.map {
      runs.add($0)
      return $0 * 10
    }
    let hundreds = box.map { $0 * 100 }
    let token = box.flatMap { $0 < 5 ? tens : hundreds }.events.subscribe(log.add)
    for value in 2...6 { box.value = value }
    token.cancel()
    #expect(log.value == [10, 20, 30, 40, 500, 600])
    #expect(runs.value == [1, 2, 3, 4])
  }

  @Test(arguments: Backend.available)
  func aSubscriptionEndsWithItsLastBoxThoughFlatMapHeldThat(_ backend: Backend) async {
    var title: ObservableValue<String>? = ObservableValue("a", backend: backend)
    let stream = ObservableValue(title!, backend: backend).flatMap { [same = title!] in $0.combined(with: same) { $1 } }
      .events.values()
    title?.value = "b"
    title = nil
    #expect(await stream.all == ["a", "b"])
    #expect(await ReadOnlyValue.combining([ReadOnlyValue<Int>]()).events.values().all == [[]])
  }

  /// The second graph's runner is held up, so the first must hand its work over, by a change or by a subscription.
  @Test(arguments: Backend.available, [false, true])
  func aGraphJoinsOneThatIsBusy(_ backend: Backend, bySubscribing: Bool) {
    let (choice, busy) = (ObservableValue(false, backend: backend), ObservableValue(0, backend: backend))
    let (gate, log, double) = (Gate(), Log<Int>(), busy.map { $0 * 2 })
    let value = choice.flatMap { $0 ? double : ObservableValue(-1).readOnly }
    var tokens = [double.events.subscribe { if $0 == 2 { gate.pass() } }, choice.map { $0 }.events.subscribe { _ in }]
    if !bySubscribing { tokens.append(value.events.subscribe(log.add)) }
    let writer = Worker { busy.value = 1 }
    gate.waitForArrival()
    choice.value = true
    if bySubscribing { tokens.append(value.events.subscribe(log.add)) }
    for value in [false, true] { choice.value = value }
    gate.open()
    writer.join()
    busy.value = 2
    #expect(log.value == (bySubscribing ? [] : [-1]) + [2, -1, 2, 4])
    extendLifetime(tokens)
  }

  @Test func aTransformMayWriteToABoxBehindIt() {
    let (box, log) = (ObservableValue(9), Log<Int>())
    let token = box.map { value in
      if value > 5 { box.value = 5 }
      return value
    }.events.subscribe(log.add)
    box.value = 7
    #expect(log.value == [9, 5, 7, 5])
    token.cancel()
  }

  /// Promise: Shared work.
  @Test(arguments: [false, true])
  func aLongChainNeedsNoStack(isOfManyBoxes: Bool) {
    let (count, log) = (isOfManyBoxes || sandbox_is_sanitized() ? 5000 : 100_000, Log<Int>())
    Worker(kilobytesOfStack: 256) {
      let box = ObservableValue(0)
      let last = (0..<count).reduce(box.readOnly) { value, _ in
        isOfManyBoxes ? value.combined(with: ObservableValue(1), +) : value.map { $0 + 1 }
      }
      last.events.subscribe(log.add).detach()
      box.value = 1
      box.events.once { _ in log.add(last.map { $0 }.value) }.detach()
    }.join()
    #expect(log.value == [count, count + 1, count + 1])
  }

  #if compiler(>=6.3)
    @Test(.withoutSanitizer, arguments: ["flatMap", "read"], [false, true])
    func aValueThatDependsOnItselfStopsWithAMessage(way: String, isSubscribed: Bool) async {
      let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
        [way = way as String, isSubscribed = isSubscribed as Bool] in
        let (box, own) = (ObservableValue(0), Locked<ReadOnlyValue<Int>?>(nil))
        own.value = way == "read" ? box.map { $0 + own.value!.value } : box.flatMap { _ in own.value!.map { $0 } }
        Worker { if isSubscribed { own.value!.events.subscribe { _ in }.cancel() } else { _ = own.value!.value } }
          .join()
      }
      #expect(message(of: result).contains(way == "read" ? "reads its own result" : "cycle"))
    }
  #endif
}
