import Observable
import TestSupport
import Testing

struct EndingTests {
  @Test(arguments: Backend.available)
  func aFinishedTokenTakesNoMoreAndWhatWaitsArrivesThoughItIsReleased(_ backend: Backend) {
    let (jobs, held, log, census) = (Emitter<Int>(backend: backend), HeldQueue(), Log<Int>(), Census())
    do {
      let tokens = [jobs.events.subscribe(on: held.queue, census.handler(log.add)), jobs.subscribe { log.add(-$0) }]
      jobs.send(1)
      for token in tokens { token.finish() }
    }
    jobs.send(2)
    held.drain()
    #expect(log.value == [-1, 1] && jobs.observerCount == 0 && census.alive == 0)
  }

  @Test(arguments: ["box", "derived", "key", "merged"])
  func aFinishedTokenStillGetsTheChangesThatWereQueued(kind: String) async {
    let (box, stock, bell, gate, log) = (
      ObservableValue(0), ObservableDictionary([0: 0]), Emitter<Int>(), Gate(), Log<Int>()
    )
    let events =
      switch kind {
      case "derived": box.map { Optional($0) }.events
      case "key": stock.events(key: 0)
      case "merged": bell.events.merged(with: box.events).merged(with: bell.events).map(Optional.init)
      default: box.events.map(Optional.init)
      }
    let token = events.subscribe {
      if $0 == 1 { gate.pass() }
      log.add($0!)
    }
    @Sendable func write(_ value: Int) { if kind == "key" { stock[0] = value } else { box.value = value } }
    await offThePool {
      let writer = Worker { write(1) }
      gate.waitForArrival()
      write(2)
      token.finish()
      write(3)
      bell.send(4)
      gate.open()
      writer.join()
    }
    await token.drain()
    #expect(log.value == [0, 1, 2])
  }

  @Test func theTokenOfADictionarysKeyWaitsForAQueuedChange() async {
    let (stock, gate, log) = (ObservableDictionary<Int, Int>(), Gate(), Log<Int?>())
    let tokens = [
      stock.events(key: 0).subscribe(log.add), stock.events(key: 1).subscribe { if $0 == 1 { gate.pass() } },
    ]
    let writer = Worker { stock[1] = 1 }
    await offThePool(gate.waitForArrival)
    stock[0] = 2
    async let drained = tokens[0].drain() && log.value == [nil, 2]
    await Task.yield()
    gate.open()
    #expect(await drained)
    await offThePool(writer.join)
  }

  @Test func finishAndWaitGivesUpAtItsTimeoutAndOtherwiseWaitsEvenInACancelledTask() async {
    actor Place {}
    let (emitter, keyed, box, stock) = (
      Emitter<Int>(), KeyedEmitter<Int, Int>(), ObservableValue(0), ObservableDictionary([0: 0])
    )
    let (place, gate, calls) = (Place(), TaskGate(), Locked(0))
    for events in [emitter.events, keyed.events(key: 0), box.map { $0 }.events, stock.changes.map(\.count)] {
      events.subscribe(on: place) { _, _ in
        await gate.pass()
        calls.increment()
      }
    }
    emitter.send(0)
    keyed.send(0, key: 0)
    @Sendable func finishAll(within timeout: Duration) async -> [Bool] {
      await [
        emitter.finishAndWait(timeout: timeout), keyed.finishAndWait(timeout: timeout),
        box.finishAndWait(timeout: timeout),
        stock.finishAndWait(timeout: timeout),
      ]
    }
    for timeout in [Duration.zero, .milliseconds(1)] {
      #expect(await finishAll(within: timeout) == [false, false, false, false])
    }
    let patient = Task { await finishAll(within: .seconds(Int64.max)) }
    patient.cancel()
    gate.open()
    #expect(await patient.value == [true, true, true, true] && calls.value == 4)
    #expect(await finishAll(within: .zero) == [true, true, true, true])
    extendLifetime(place)
  }
}
