import Observable
import TestSupport
import Testing

struct GraphLifetimeTests {
  @Test(arguments: Backend.available)
  func deadOwnersGoAsOthersSubscribe(_ backend: Backend) {
    let (box, census) = (ObservableValue(0, backend: backend), Census())
    for _ in 0..<2000 {
      let handler = census.handler()
      box.map { $0 }.events.subscribe(Ear()) { handler($1) }
    }
    #expect(census.alive < 100)
  }

  @Test(arguments: [false, true])
  func subscriptionsThatComeAndGoBehindAStuckOneLeaveNothing(isDerived: Bool) {
    let (box, census, gate) = (ObservableValue(Ear()), Census(), Gate())
    let first = box.value
    let slow = (isDerived ? box.map { $0 } : box.readOnly).events.subscribe { if $0 !== first { gate.pass() } }
    let writer = Worker { box.value = Ear() }
    gate.waitForArrival()
    for _ in 0..<100 {
      let member = census.member()
      (isDerived ? box.map { _ in member.touch() }.events : box.events.map { _ in member.touch() })
        .subscribe {}.cancel()
    }
    #expect(eventually { census.alive == 0 })
    gate.open()
    writer.join()
    slow.cancel()
  }

  @Test func theDeinitOfAnOldResultMayWriteAndRead() {
    let (box, other, log) = (ObservableValue(0), ObservableValue(0), Log<Int>())
    let sum = box.combined(with: other, +)
    let tokens = [
      box.map { _ in OnRelease { other.value = sum.value * 10 } }.events.subscribe { _ in },
      sum.events.subscribe(log.add),
    ]
    box.value = 1
    #expect(log.value == [0, 1, 11])
    extendLifetime(tokens)
  }

  @Test func aDeinitThatBlocksInACancelHoldsBackNobodyElse() {
    let (box, gate, log) = (ObservableValue(0), Gate(), Log<Int>())
    let token = box.map { $0 }.events.subscribe(log.add)
    let blocking = box.map { _ in OnRelease(gate.pass) }.events.subscribe { _ in }
    let canceller = Worker { blocking.cancel() }
    gate.waitForArrival()
    box.value = 1
    #expect(log.value == [0, 1])
    gate.open()
    canceller.join()
    token.cancel()
  }

  @Test func aLongChainOfFlatMapsIsReleasedInALoop() {
    let (census, log) = (Census(), Log<Int>())
    Worker(kilobytesOfStack: 512) {
      let last = (0..<3000).reduce(ObservableValue(0).readOnly) { value, _ in
        value.flatMap { [member = census.member()] in
          member.touch()
          return ObservableValue($0 + 1).readOnly
        }
      }
      last.events.subscribe(log.add).detach()
    }.join()
    #expect(log.value == [3000] && census.alive == 0)
  }

  @Test(arguments: [false, true])
  func aLongChainThroughClosuresIsToo(isComputed: Bool) {
    let census = Census()
    Worker(kilobytesOfStack: 512) {
      let first = ObservableValue(census.member()).readOnly
      _ = (0..<10_000).reduce(first) { value, _ in isComputed ? .computed { value.value } : first.flatMap { _ in value }
      }
    }.join()
    #expect(census.alive == 0)
  }

  @Test func aFlatMapThatChoosesItsOwnBoxDoesNotKeepIt() {
    let census = Census()
    do {
      let box = ObservableValue(census.member())
      box.flatMap { [unowned box] _ in box.readOnly }.events.subscribe { _ in }.detach()
    }
    #expect(census.alive == 0)
  }

  @Test func aFlatMapOfNothingCanBeReadOnceItsSubscriberHasLeft() {
    let value = ReadOnlyValue.combining([ReadOnlyValue<Int>]()).flatMap { ObservableValue($0.count).readOnly }
    value.events.subscribe { _ in }.cancel()
    #expect(value.value == 0)
  }

  @Test func flatMapsThatSwapKeysStopNoFeed() {
    let (stock, isSwapped, log) = (ObservableDictionary<Bool, Int>(), ObservableValue(false), Log<Bool>())
    let tokens =
      [stock.demand.subscribe { log.add($1) }]
      + [false, true].map { side in isSwapped.flatMap { stock.value(for: $0 == side) }.events.subscribe { _ in } }
    isSwapped.value = true
    #expect(log.value == [true, true])
    extendLifetime(tokens)
  }

  @Test func whatAModifyWritesOrSubscribesToIsDeliveredWhenItHasEnded() {
    let (box, other, log) = (ObservableValue(0), ObservableValue(0), Log<Int>())
    var tokens = [other.events.subscribe { log.add($0 + box.value) }]
    box.modify {
      $0 = 10
      other.value = 1
      tokens.append(other.map { -$0 - box.value }.events.subscribe(log.add))
    }
    #expect(log.value == [0, 11, -11])
  }

  @Test func aBoxAndADerivedValuePrintAsTheirValue() {
    let box = ObservableValue(3)
    #expect("\(box) \(box.readOnly) \(box.map { [$0] })" == "3 3 [3]")
  }
}
