import Observable
import TestSupport
import Testing

/// An invoice is written after its order, so no result may have a higher invoice than order.
/// Promise: One moment.
struct OneMomentTests {
  private let order = ObservableValue(0)
  private let invoice = ObservableValue(0)
  private let gate = Gate()
  private let log = Log<[Int]>()

  /// Runs `body` while a subscriber of a value derived from the box is stuck on another thread.
  private func whileBusy(_ box: ObservableValue<Int>, _ body: () -> Void) {
    let isFirst = Locked(true)
    let token = box.map { $0 }.events.subscribe {
      if $0 > 0, isFirst.with({ exchange(&$0, with: false) }) { gate.pass() }
    }
    let writer = Worker { box.value = 1 }
    gate.waitForArrival()
    body()
    gate.open()
    writer.join()
    token.cancel()
  }

  @Test func aReadDoesNotUseAKeptResultThatIsBehind() {
    let followed = order.map { $0 }
    let token = followed.events.subscribe { _ in }
    whileBusy(order) {
      for box in [order, invoice] { box.value = 2 }
      #expect(followed.value == 2)
      #expect(followed.combined(with: invoice) { [$0, $1] }.value == [2, 2])
    }
    token.cancel()
  }

  @Test func aReadThatFindsAFurtherKeyBeginsAgainIfBothHaveChanged() {
    let stock = ObservableDictionary(["order": 0])
    let pair = stock.value(for: "order").flatMap { [invoice] first in
      if first == 0 { gate.pass() }
      return invoice.combined(with: stock.value(for: "order")) { [first!, $1!, $0] }
    }
    let reader = Worker { log.add(pair.value) }
    gate.waitForArrival()
    stock["order"] = 1
    invoice.value = 1
    gate.open()
    reader.join()
    #expect(log.value == [[1, 1, 1]])
  }

  @Test func aSlowReadSeesADictionaryAsItWas() {
    let stock = ObservableDictionary(["a": 0, "b": 0])
    let state = ReadOnlyValue.computed {
      let first = stock["a"]!
      gate.pass()
      return [first, stock["b"]!, stock.count, stock.snapshot.values.reduce(0, +)]
    }
    let reader = Worker { log.add(state.value) }
    gate.waitForArrival()
    for value in 1...2 { stock.modify { $0.replaceAll(with: ["a": value, "b": value, "c": value]) } }
    gate.open()
    reader.join()
    #expect(log.value == [[0, 0, 2, 0]])
  }

  @Test func aNewSubscriberGetsOneMomentAndThenEachLaterChange() {
    var token: ObserverToken?
    whileBusy(order) {
      for box in [order, invoice] { box.value = 2 }
      token = order.combined(with: invoice) { [$0, $1] }.events.subscribe(log.add)
      for box in [order, invoice] { box.value = 3 }
    }
    #expect(log.value == [[2, 2], [3, 2], [3, 3]])
    token?.cancel()
  }

  @Test(arguments: [false, true])
  func aSwitchToABoxThatIsAheadWaitsForItsCause(isFollowed: Bool) {
    let pair = order.flatMap { [invoice] order in
      if order == 1 { gate.pass() }
      return (order == 0 ? ObservableValue(0) : invoice).map { [order, $0] }
    }
    let tokens = [pair.events.subscribe(log.add), isFollowed ? invoice.map { $0 }.events.subscribe { _ in } : nil]
    let writer = Worker { order.value = 1 }
    gate.waitForArrival()
    for box in [order, invoice] { box.value = 2 }
    gate.open()
    writer.join()
    #expect(log.value == [[0, 0], [2, 2]])
    extendLifetime(tokens)
  }

  @Test func aSwitchToABoxThatIsBehindWaitsForIt() {
    let followed = order.map { $0 }
    let pair = invoice.flatMap { invoice in
      (invoice == 0 ? ObservableValue(0).readOnly : followed).map { [$0, invoice] }
    }
    let tokens = [followed.events.subscribe { _ in }, pair.events.subscribe(log.add)]
    whileBusy(order) { for box in [order, invoice] { box.value = 2 } }
    #expect(log.value == [[0, 0], [2, 2]])
    extendLifetime(tokens)
  }

  @Test func theQueuesOfGraphsThatMergeKeepTheOrderOfWriting() {
    let followed = invoice.map { $0 }
    var tokens: [ObserverToken] = []
    let other = Gate()
    tokens.append(followed.events.subscribe { if $0 == 1 { other.pass() } else if $0 > 1 { log.add([-$0]) } })
    tokens.append(order.map { $0 }.events.subscribe { if $0 > 1 { log.add([$0]) } })
    let writer = Worker { invoice.value = 1 }
    other.waitForArrival()
    whileBusy(order) {
      for value in 2...3 { for box in [order, invoice] { box.value = value } }
      tokens.append(order.combined(with: followed, +).events.subscribe { _ in })
      other.open()
      writer.join()
    }
    #expect(log.value == [[2], [-2], [3], [-3]])
  }

  /// Promise: Independence.
  @Test(arguments: ["cancel", "flatMap", "computed"])
  func boxesThatWereConnectedOnceDoNotHoldEachOtherUp(way: String) {
    let (isJoined, sum) = (ObservableValue(true), order.combined(with: invoice, +))
    let link: ReadOnlyValue<Int> =
      way == "computed" ? .computed { isJoined.value ? sum.value : 0 } : isJoined.flatMap { $0 ? sum : order.readOnly }
    let tokens = [order, invoice].map { $0.map { [$0] }.events.subscribe(log.add) } + [link.events.subscribe { _ in }]
    if way == "cancel" { tokens[2].cancel() } else { isJoined.value = false }
    whileBusy(order) {
      invoice.value = 2
      #expect(log.value == [[0], [0], [1], [2]])
    }
    extendLifetime(tokens)
  }

  @Test func aPartThatSplitsOffTakesItsWaitingChangesAlong() {
    let token = invoice.map { [$0] }.events.subscribe(log.add)
    whileBusy(order) {
      let link = order.combined(with: invoice, +).events.subscribe { _ in }
      invoice.value = 2
      #expect(log.value == [[0]])
      link.cancel()
      #expect(log.value == [[0], [2]])
    }
    token.cancel()
  }
}
