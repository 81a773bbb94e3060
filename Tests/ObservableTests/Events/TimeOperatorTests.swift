import Observable
import TestSupport
import Testing

struct TimeOperatorTests {
  private let clock = TestClock()
  private let log = Log<Int>()

  private func delayed(_ events: Events<Int>, isThrottle: Bool, seconds: Int = 10) -> Events<Int> {
    isThrottle
      ? events.throttle(for: .seconds(seconds), clock: clock) : events.debounce(for: .seconds(seconds), clock: clock)
  }

  @Test(arguments: Backend.available)
  func debouncePassesAValueThatStoodAndThenHoldsNoTimer(_ backend: Backend) async {
    let emitter = Emitter<Int>(backend: backend)
    let token = delayed(emitter.events, isThrottle: false).subscribe(log.add)
    for value in 1...1000 { emitter.send(value) }
    #expect(await soon { clock.sleeperCount == 1 } && clock.sleepCount == 1)
    clock.advance(seconds: 9)
    emitter.send(0)
    clock.advance(seconds: 9)
    #expect(await soon { clock.sleepCount == 2 } && log.value.isEmpty)
    clock.advance(seconds: 1)
    await emitter.drain()
    #expect(log.value == [0] && token.droppedCount == 0 && clock.sleeperCount == 0)
  }

  /// The sends do not wait for the timers, which are therefore late by any amount.
  @Test(arguments: [false, true])
  func randomSendsPassAsTheRuleSays(isThrottle: Bool) async {
    for seed in modelSeeds(for: isThrottle ? "throttle" : "debounce") {
      var random = SeededGenerator(seed: seed)
      let (emitter, log) = (Emitter<Int>(), Log<Int>())
      let token = delayed(emitter.events, isThrottle: isThrottle).subscribe(log.add)
      var (expected, held, left): ([Int], Int?, Int) = ([], nil, 0)
      for value in 0..<300 {
        emitter.send(value)
        if isThrottle, left == 0 { expected.append(value) } else { held = value }
        if !isThrottle || left == 0 { left = 10 }
        for _ in 0..<[0, 1, 4, 9, 10, 11, 25][random.below(7)] {
          clock.advance(seconds: 1)
          left = max(left - 1, 0)
          guard left == 0, let due = held.take() else { continue }
          expected.append(due)
          if isThrottle { left = 10 }
        }
      }
      await emitter.finishAndWait()
      #expect(log.value == expected + [held].compactMap(\.self), "OBSERVABLE_SEED=\(seed)")
      token.cancel()
    }
  }

  @Test(arguments: [false, true])
  func aDurationOfZeroPassesEverythingAtOnce(isThrottle: Bool) {
    let emitter = Emitter<Int>()
    let token = delayed(emitter.events, isThrottle: isThrottle, seconds: 0).subscribe(log.add)
    for value in 1...3 { emitter.send(value) }
    #expect(log.value == [1, 2, 3])
    token.cancel()
  }

  @Test(arguments: ["finish", "release", "token", "prefix"], [false, true])
  func theLastValueIsNeverLost(ending: String, isThrottle: Bool) async {
    var emitter = Optional(Emitter<Int>())
    let token = delayed(emitter!.events.prefix(ending == "prefix" ? 3 : 9), isThrottle: isThrottle).subscribe(log.add)
    for value in 1...3 { emitter?.send(value) }
    if ending == "finish" { emitter?.finish() }
    if ending == "release" { emitter = nil }
    if ending == "token" { token.finish() }
    await token.drain()
    #expect(log.value == (isThrottle ? [1, 3] : [3]))
    #expect(await soon { clock.sleeperCount == 0 })
    extendLifetime(emitter)
  }

  @Test(arguments: ["cancel", "owner", "key"])
  func aCancelReleasesTheHeldValueAndTheTimer(way: String) async {
    let (emitter, census, owner) = (KeyedEmitter<Int, OnRelease>(), Census(), Ear())
    let token = emitter.events(key: 0).debounce(for: .seconds(10), clock: clock).subscribe(owner) { _, _ in log.add(0) }
    emitter.send(census.member(), key: 0)
    #expect(await soon { clock.sleeperCount == 1 })
    if way == "cancel" {
      token.cancel()
    } else if way == "owner" {
      emitter.unsubscribe(owner)
    } else {
      emitter.unsubscribe(owner, key: 0)
    }
    #expect(census.alive == 0 && clock.sleeperCount == 0)
    #expect(await emitter.drain() && log.value.isEmpty)
  }

  @Test func cancelAndWaitWaitsForACallThatATimerMade() async {
    let (emitter, gate, log) = (Emitter<Int>(), Gate(), log)
    let token = delayed(emitter.events, isThrottle: false).subscribe {
      gate.pass()
      log.add($0)
    }
    emitter.send(1)
    clock.advance(seconds: 10)
    await offThePool {
      gate.waitForArrival()
      let canceller = Worker { log.add(token.cancelAndWait() ? 2 : -1) }
      #expect(eventually { emitter.observerCount == 0 })
      gate.open()
      canceller.join()
    }
    #expect(log.value == [1, 2])
  }

  @Test func mapLatestCancelsTheOlderTaskAndDropsItsResult() async {
    let (emitter, gates, cancelled) = (Emitter<Int>(), [TaskGate(), TaskGate(), TaskGate()], Log<Int>())
    let token = emitter.events.mapLatest { value in
      await gates[value].pass()
      if Task.isCancelled { cancelled.add(value) }
      return value
    }.subscribe(log.add)
    emitter.send(0)
    await gates[0].waitForArrivals()
    emitter.send(1)
    gates[1].open()
    await emitter.drain()
    #expect(log.value == [1])
    emitter.send(2)
    await gates[2].waitForArrivals()
    emitter.finish()
    token.cancel()
    for gate in gates { gate.open() }
    #expect(await soon { cancelled.value.sorted() == [0, 2] })
    #expect(log.value == [1] && token.droppedCount == 0)
  }

  @Test func aTransformThatDrainsItsOwnSourceDoesNotWaitForItself() async {
    let emitter = Emitter<Int>()
    let stream = emitter.events.mapLatest { _ in await emitter.drain() }.prefix(1).values()
    emitter.send(0)
    #expect(await stream.all == [false])
  }

  @Test(arguments: Backend.available)
  func aShutdownWaitsForAWholeLineOfThem(_ backend: Backend) async {
    let (query, census) = (ObservableValue(0, backend: backend), Census())
    let results = delayed(query.events, isThrottle: false).mapLatest { [member = census.member()] in
      await Task.yield()
      member.touch()
      return $0 * 10
    }.latest(initial: -1)
    for value in 1...3 { query.value = value }
    await query.finishAndWait()
    #expect(results.value == 30)
    #expect(await soon { census.alive == 0 })
  }
}
