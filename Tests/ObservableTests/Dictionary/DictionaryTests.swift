import CAllocationCounter
import Foundation
import Observable
import Observation
import TestSupport
import Testing

struct DictionaryTests {
  @Test(arguments: Backend.available)
  func aKeysSubscriberGetsItsValueAndThenEachChange(_ backend: Backend) {
    let (prices, log) = (ObservableDictionary(["tea": 3], backend: backend), Log<Int?>())
    let tokens = ["tea", "jam"].map { prices.events(key: $0).subscribe(log.add) }
    for (key, value) in [("tea", 3), ("egg", 1), ("jam", nil), ("jam", 5), ("tea", nil)] { prices[key] = value }
    #expect(log.value == [3, nil, 3, 5, nil])
    extendLifetime(tokens)
  }

  @Test func aValueThatIsItselfOptionalIsNotARemoval() {
    let (notes, log) = (ObservableDictionary<Int, String?>(), Log<String>())
    let token = notes.changes.subscribe { log.add("\($0)") }
    notes[1] = .some(nil)
    notes.modify { $0[2] = $0[1] }
    #expect(notes.count == 2 && log.value.count == 3)
    token.cancel()
  }

  @Test(arguments: Backend.available)
  func aModifyIsOneChangeInTheOrderOfFirstTouchOrNoneIfItThrows(_ backend: Backend) {
    let (stock, log) = (ObservableDictionary(["a": 1], backend: backend), Log<String>())
    let tokens = [
      stock.changes.subscribe { log.add("all \($0)") },
      stock.changes(keys: ["a", "b", "a"]).subscribe { log.add("some \($0)") },
      stock.events(key: "a").subscribe { log.add("a \($0 ?? 0)") },
    ]
    log.value = []
    stock.modify { editor in
      editor["b", default: 0] += 2
      (editor["a"], editor["c"], editor["d"]) = (7, 1, 1)
      editor["b", default: 0] += 2
      editor["c"] = nil
    }
    #expect(throws: CancellationError.self) {
      try stock.modify {
        $0.removeAll()
        throw CancellationError()
      }
    }
    stock.modify { $0["z"] = nil }
    stock["d"] = nil
    #expect(
      log.value == [
        "a 7", #"some ["b": nil -> 4, "a": 1 -> 7]"#, #"all ["b": nil -> 4, "a": 1 -> 7, "d": nil -> 1]"#,
        #"all ["d": 1 -> nil]"#,
      ])
    #expect(stock.snapshot == ["a": 7, "b": 4])
    extendLifetime(tokens)
  }

  /// Promise: Late subscribers.
  @Test(arguments: Backend.available)
  func readersSeeNoPartOfAModifyAndWritersWaitForIt(_ backend: Backend) {
    let (stock, gate) = (ObservableDictionary(["a": 1], backend: backend), Gate())
    let modifier = Worker {
      stock.modify {
        $0["a", default: 0] += 1
        gate.pass()
        $0["a", default: 0] += 1
      }
    }
    gate.waitForArrival()
    let writer = Worker { stock["a"] = 10 }
    #expect(stock["a"] == 1 && stock.snapshot == ["a": 1])
    gate.open()
    for worker in [modifier, writer] { worker.join() }
    #expect(stock["a"] == 10)
  }

  /// The graph is behind the dictionary when it first needs the second key.
  /// Promise: Late subscribers.
  @Test(arguments: Backend.available)
  func aKeyThatIsFollowedLateIsOfOneMomentWithTheOthers(_ backend: Backend) {
    let (stock, gate, log) = (ObservableDictionary(["a": 0, "b": 0], backend: backend), Gate(), Log<[Int?]>())
    let pair = stock.value(for: "a").flatMap { first in
      if first == 1 { gate.pass() }
      return first == 0 ? ObservableValue([0, 0]).readOnly : stock.value(for: "b").map { [first, $0] }
    }
    let token = pair.events.subscribe(log.add)
    let writer = Worker { stock.modify { $0.replaceAll(with: ["a": 1, "b": 1]) } }
    gate.waitForArrival()
    let reader = Worker { #expect(pair.value == [1, 1]) }
    gate.waitForArrival()
    for value in 2...3 { stock.modify { $0.replaceAll(with: ["a": value, "b": value]) } }
    for _ in 0..<2 { gate.open() }
    for worker in [writer, reader] { worker.join() }
    // The changes that race with the switch share its call.
    #expect(log.value == [[0, 0], [3, 3]])
    token.cancel()
  }

  /// Promise: Cost of a write.
  @Test(arguments: Backend.available)
  func aMergedStreamHoldsOnlyWhatDiffers(_ backend: Backend) async throws {
    let (census, stock) = (Census(), ObservableDictionary<ClashingKey, OnRelease>(backend: backend))
    let stream = stock.mergedChanges()
    #expect(try await stream.next(timeout: .zero)?.isEmpty == true)
    for id in 1...1000 {
      stock[ClashingKey(id, hashes: 999, census: census)] = census.member()
      stock[ClashingKey(id, hashes: 999)] = nil
    }
    #expect(stream.pendingCount == 0 && census.alive == 0)
    for _ in 0..<10 { stock[ClashingKey(0)] = census.member() }
    #expect(stream.pendingCount == 1 && census.alive == 1)
    stock.finish()
    #expect(await stream.all.map(\.count) == [1])
  }

  @Test(arguments: Backend.available)
  func demandCountsWhatNamesAKeyAndItsHandlerMayWriteThat(_ backend: Backend) {
    let (prices, log, seen) = (ObservableDictionary<Int, Int>(backend: backend), Log<String>(), Log<Int?>())
    let feed = prices.demand.subscribe { [unowned prices] key, isObserved in
      log.add("\(key) \(isObserved)")
      prices[key] = isObserved ? key * 10 : nil
    }
    let (all, choice) = (prices.changes.subscribe { _ in }, ObservableValue(3))
    withObservationTracking({ _ = prices.value(for: 9).tracked }, onChange: {})
    prices.events(key: 1).subscribe(seen.add).cancel()
    prices.changes(keys: [2]).subscribe { seen.add($0.first?.newValue) }.cancel()
    let token = choice.flatMap { prices.value(for: $0) }.events.subscribe { if $0 != nil { seen.add($0) } }
    for key in [3, 4] { choice.value = key }
    token.cancel()
    #expect(log.value == ["1 true", "1 false", "2 true", "2 false", "3 true", "4 true", "3 false", "4 false"])
    #expect(seen.value == [10, 20, 30, 30, 40] && prices.count == 0)
    extendLifetime((feed, all))
  }

  /// `demand` writes between the end of the subscription's first key and that of its second.
  @Test(arguments: Backend.available)
  func aSubscriptionThatIsBeingCancelledGetsNoPartOfAModify(_ backend: Backend) {
    let (stock, log) = (ObservableDictionary<String, Int>(backend: backend), Log<Int>())
    let token = stock.changes(keys: ["a", "b"]).subscribe { log.add($0.count) }
    let feed = stock.demand.subscribe { key, isObserved in
      if key == "a", !isObserved { stock.modify { ($0["a"], $0["b"]) = (1, 1) } }
    }
    token.cancel()
    feed.cancel()
    #expect(stock.count == 2)
    #expect(log.value == [0])
  }

  @Test(arguments: Backend.available)
  func afterFinishingItIsStillWrittenAndANewcomerGetsTheContents(_ backend: Backend) async {
    let stock = ObservableDictionary(["a": 1], backend: backend)
    let sum = stock.value(for: "a").combined(with: stock.value(for: "b")) { ($0 ?? 0) + ($1 ?? 0) }
    let (early, earlySum) = (stock.events(key: "a").values(), sum.events.values())
    stock["a"] = 2
    stock.finish()
    stock["a"] = 3
    #expect(await early.all == [1, 2])
    #expect(await earlySum.all == [1, 2])
    #expect(await stock.events(key: "a").values().all == [3])
    #expect(await sum.events.values().all == [3])
    for stream in [stock.changes.values(), stock.mergedChanges(), stock.mergedChanges(keys: ["a", "b"])] {
      #expect(await stream.all.map(\.description) == [#"["a": nil -> 3]"#])
    }
    #expect(await ObservableDictionary(["a": 1]).changes(keys: []).values().all.map(\.count) == [0])
  }

  @Test(arguments: Backend.available, [false, true])
  func waitingCoversTheBacklogAndEveryKindOfHandler(_ backend: Backend, finishes: Bool) async {
    let (stock, gate, desk, log) = (ObservableDictionary<Int, Int>(backend: backend), Gate(), Desk(), Log<Int>())
    let slow = stock.events(key: 0).subscribe { if $0 != nil { gate.pass() } }
    for events in [
      stock.events(key: 1), stock.changes.map { $0.first { $0.key == 1 }?.newValue },
      stock.value(for: 1).map { $0 }.events,
    ] {
      events.subscribe(on: desk) { _, value in
        await Task.yield()
        if let value { log.add(value) }
      }
    }
    let writer = Worker { stock[0] = 0 }
    await offThePool(gate.waitForArrival)
    stock[1] = 7
    let wait = await started {
      if finishes { await stock.finishAndWait() } else { await stock.drain() }
      return log.value
    }
    gate.open()
    #expect(await wait.value == [7, 7, 7])
    await offThePool(writer.join)
    extendLifetime((slow, desk))
  }

  @Test(arguments: Backend.available)
  func aReplacedValuesDeinitMayUseTheDictionary(_ backend: Backend) {
    let (stock, log) = (ObservableDictionary<Int, OnRelease>(backend: backend), Log<Int>())
    let stream = stock.mergedChanges()
    func value() -> OnRelease { OnRelease { log.add(stock.count + stream.pendingCount) } }
    for _ in 0..<2 { stock[0] = value() }
    stock.modify { $0[0] = OnRelease {} }
    stock[0] = value()
    stock[0] = nil
    #expect(log.value == [2, 2, 1])
  }

  @Test(.withoutSanitizer)
  func touchingItInsideItsOwnModifyStopsWithAMessage() async {
    let result = await #expect(processExitsWith: .failure, observing: [\.standardErrorContent]) {
      let stock = ObservableDictionary<Int, Int>()
      stock.modify { $0[0] = stock[1] }
    }
    #expect(message(of: result).contains("ObservableDictionary was used inside its own modify"))
  }

  @Test func itIsCodedAndDescribedAsTheBareDictionary() throws {
    let stock = try JSONDecoder().decode(ObservableDictionary<String, Int>.self, from: Data(#"{"a":1}"#.utf8))
    let token = stock.events(key: "a").subscribe { _ in }
    #expect(String(decoding: try JSONEncoder().encode(stock), as: UTF8.self) == #"{"a":1}"#)
    #expect("\(stock) \(stock.readOnly)" == #"["a": 1] ["a": 1]"#)
    #expect(stock.debugDescription.hasSuffix("1 subscriber\n  key \"a\": no owner, immediate"))
    token.cancel()
  }

  /// Promise: Cost of a write.
  @Test(.enabled(if: allocation_counter_is_available()))
  func aWriteCopiesNothingAndMemoryFollowsTheContents() async {
    await #expect(processExitsWith: .success) {
      let (stock, heard) = (ObservableDictionary<Int, Int>(), Counter())
      let token = stock.events(key: 0).subscribe { _ in heard.add() }
      stock.changes.subscribe { _ in }.cancel()
      stock.value(for: 0).map { $0 }.events.subscribe { _ in }.cancel()
      // A tenth of the table. The count is the whole process's, with what the runtime sets up on first use.
      let (before, most) = (allocation_counter_bytes_in_use(), 200_000)
      for key in 0..<50_000 { stock[key] = key }
      do {
        let (snapshot, full) = (stock.snapshot, allocation_counter_bytes_in_use())
        #if CK_BACKEND && !DEBUG
          #expect(allocations { stock[0] = 1 } == 0)
        #endif
        stock[0] = 1
        #expect(allocation_counter_bytes_in_use() - full < most && snapshot[0] == 0)
      }
      for key in 0..<50_000 { stock[key] = nil }
      #expect(allocation_counter_bytes_in_use() - before < most)
      token.cancel()
    }
  }

  @Test func itHasKeysAndMayBeEmpty() {
    let stock = ObservableDictionary<String, Int>()
    #expect(stock.isEmpty && stock.readOnly.isEmpty && stock.keys.isEmpty)
    stock["tea"] = 1
    #expect(!stock.isEmpty && !stock.readOnly.isEmpty)
    #expect([stock.keys, stock.readOnly.keys] == [["tea"], ["tea"]])
  }
}
