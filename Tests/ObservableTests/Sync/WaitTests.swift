import CAllocationCounter
import Foundation
import Observable
import TestSupport
import Testing

/// Starts a task, and returns when that has got as far as it can without leaving the main actor.
@MainActor func started<Result: Sendable>(_ body: @escaping @MainActor () async -> Result) async -> Task<Result, Never>
{
  let task = Task { await body() }
  await mainActorCatchesUp()
  return task
}

struct WaitTests {
  static let kinds = ["immediate", "owned", "filtered", "queue", "once", "mailbox", "merged", "every key"]

  private func subscribe(
    _ kind: String, to emitter: KeyedEmitter<Int, Int>, _ owner: Ear, _ handler: @escaping @Sendable (Int) -> Void
  ) -> ObserverToken {
    let (events, queue) = (emitter.events(key: 1), DispatchQueue(label: "receiver"))
    return switch kind {
    case "immediate": events.subscribe(handler)
    case "owned": events.subscribe(owner) { handler($1) }
    case "filtered": events.filter { _ in true }.subscribe(handler)
    case "once": events.once(delivery: .queue(queue), handler)
    case "mailbox": events.subscribe(on: queue, handler)
    case "merged": events.merged(with: Emitter<Int>().events).subscribe(delivery: .queue(queue), handler)
    case "every key": emitter.events.map(\.value).subscribe(delivery: .queue(queue), handler)
    default: events.subscribe(delivery: .queue(queue), handler)
    }
  }

  /// Promise: Waits.
  @Test(arguments: Backend.available, kinds)
  func everyWaitCoversARunningCallHoweverItsSubscriptionHasEnded(_ backend: Backend, kind: String) async {
    for ending in ["none", "cancel", "unsubscribe", "finish the key"] {
      let (emitter, owner, gate, log) = (KeyedEmitter<Int, Int>(backend: backend), Ear(), Gate(), Log<String>())
      let unread = emitter.values(key: 1)
      let token = subscribe(kind, to: emitter, owner) { _ in
        gate.pass()
        log.add("handled")
      }
      let sender = Worker { emitter.send(1, key: 1) }
      await offThePool(gate.waitForArrival)
      if ending == "cancel" { token.cancel() }
      if ending == "unsubscribe" { emitter.unsubscribe(kind == "owned" ? owner : token) }
      if ending == "finish the key" { emitter.finish(key: 1) }
      let waits = [
        await started { log.add("\(await emitter.drain())") }, await started { log.add("\(await token.drain())") },
        await started {
          withUnsafeCurrentTask { $0?.cancel() }
          await emitter.finishAndWait()
          log.add("true")
        },
      ]
      await mainActorCatchesUp()
      gate.open()
      for wait in waits { await wait.value }
      await offThePool(sender.join)
      #expect(log.value == ["handled", "true", "true", "true"], "\(ending)")
      extendLifetime((unread, owner))
    }
  }

  @Test(arguments: Backend.available)
  func aWaitCoversASendThatHasYetToReachAMailbox(_ backend: Backend) async {
    let (emitter, desk, gate, log) = (Emitter<Int>(backend: backend), Desk(), Gate(), Log<Int>())
    emitter.subscribe { _ in gate.pass() }.detach()
    emitter.events.subscribe(on: desk) { log.add($1) }
    let sender = Worker { emitter.send(1) }
    await offThePool(gate.waitForArrival)
    let wait = await started { await emitter.drain() ? log.value : [] }
    gate.open()
    #expect(await wait.value == [1])
    await offThePool(sender.join)
    extendLifetime(desk)
  }

  @Test(arguments: Backend.available)
  func aTokenWaitsForNoOtherImmediateHandler(_ backend: Backend) async {
    let (emitter, gates) = (Emitter<Int>(backend: backend), [Gate(), Gate()])
    let tokens = gates.map { gate in emitter.subscribe { _ in gate.pass() } }
    let sender = Worker { emitter.send(1) }
    await offThePool(gates[0].waitForArrival)
    let wait = await started { await tokens[0].drain() }
    gates[0].open()
    #expect(await wait.value)
    gates[1].open()
    await offThePool(sender.join)
  }

  @Test(arguments: Backend.available)
  func aBoxsTokenWaitsForItsBacklog(_ backend: Backend) async {
    let (box, gate, log) = (ObservableValue(0, backend: backend), Gate(), Log<Int>())
    let tokens = [box.events.subscribe { if $0 == 1 { gate.pass() } }, box.events.subscribe { log.add($0) }]
    let writer = Worker { box.value = 1 }
    await offThePool(gate.waitForArrival)
    box.value = 2
    let wait = await started { await tokens[1].drain() ? log.value : [] }
    gate.open()
    #expect(await wait.value == [0, 1, 2])
    await offThePool(writer.join)
  }

  @Test func drainingWaitsNeitherForLaterValuesNorForOtherTokens() async {
    let (emitter, desk, latches) = (Emitter<Int>(), Desk(), [TaskGate(), TaskGate()])
    let token = emitter.events.subscribe(on: desk) { await latches[$1].pass() }
    emitter.send(0)
    let whole = await started { await emitter.drain() }
    emitter.events.subscribe(on: desk) { _, _ in await latches[1].pass() }
    let own = await started { await token.drain() }
    emitter.send(1)
    latches[0].open()
    #expect(await [whole.value, own.value] == [true, true])
    latches[1].open()
    await emitter.finishAndWait()
    extendLifetime(desk)
  }

  @Test func callsThatEndOutOfOrderAreAllWaitedFor() async {
    let (emitter, gate, log, second) = (Emitter<Int>(), Gate(), Log<Int>(), TaskGate())
    let token = emitter.subscribe(delivery: .queue(.global())) {
      if $0 == 0 { gate.pass() }
      log.add($0)
      if $0 == 1 { second.open() }
    }
    emitter.send(0)
    await offThePool(gate.waitForArrival)
    emitter.send(1)
    await second.pass()
    let wait = await started { await token.drain() ? log.value : [] }
    gate.open()
    #expect(await wait.value == [1, 0])
  }

  @Test func cancellingEndsADrainAtOnceAndLeavesTheOthers() async {
    let (emitter, desk, latch) = (Emitter<Int>(), Desk(), TaskGate())
    emitter.events.subscribe(on: desk) { _, _ in await latch.pass() }
    var waits: [Task<Bool, Never>] = []
    for value in 0..<6 {
      if value % 2 == 0 { emitter.send(value) }
      waits.append(await started { await emitter.drain() })
    }
    for index in [3, 0, 5] {
      waits[index].cancel()
      #expect(await !waits[index].value)
    }
    latch.open()
    for index in [1, 2, 4] { #expect(await waits[index].value) }
    extendLifetime(desk)
  }

  /// Promise: Waits.
  @Test func eachStageOfAShutdownWaitsForAllOfTheNext() async {
    let (stages, desk, latch, log) = ((0..<3).map { _ in Emitter<Int>() }, Desk(), TaskGate(), Log<Int>())
    stages[2].events.subscribe(on: desk) { _, _ in await latch.pass() }
    for stage in 0..<2 {
      stages[stage].events.subscribeOnMain(desk, bufferingPolicy: .unbounded) { _, value in
        if value == 0 { #expect(await stages[stage + 1].drain()) }
        log.add(stage)
      }
    }
    stages[2].send(0)
    for value in 0..<3 { stages[1].send(value) }
    stages[0].send(0)
    await latch.waitForArrivals()
    latch.open()
    await stages[0].finishAndWait()
    #expect(log.value == [1, 1, 1, 0])
    for stage in stages { await stage.finishAndWait() }
    extendLifetime(desk)
  }

  /// Each waits for the next. Only the one whose wait would close the cycle leaves a handler out.
  /// Promise: Waits.
  @Test(arguments: [1, 2, 5], ["directly", "async let", "group"])
  func handlersThatWaitInACycleDoNotDeadlock(count: Int, way: String) async {
    let (emitters, desk, latch, log) = ((0..<count).map { _ in Emitter<Int>() }, Desk(), TaskGate(), Log<Bool>())
    for (index, emitter) in emitters.enumerated() {
      let next = emitters[(index + 1) % count]
      emitter.events.subscribe(on: desk) { _, _ in
        await latch.pass()
        if way == "directly" {
          log.add(await next.drain())
        } else if way == "async let" {
          async let isWhole = next.drain()
          log.add(await isWhole)
        } else {
          await withDiscardingTaskGroup { $0.addTask { log.add(await next.drain()) } }
        }
      }
      emitter.send(0)
    }
    latch.open()
    for emitter in emitters { await emitter.drain() }
    #expect(log.value == [false] + Array(repeating: true, count: count - 1))
    for emitter in emitters { await emitter.finishAndWait() }
    extendLifetime(desk)
  }

  @Test(arguments: [false, true])
  func handlersMayFinishTheirOwnSource(inAChildTask: Bool) async {
    let (emitter, desk, log, latch) = (Emitter<Int>(), Desk(), Log<Int>(), TaskGate())
    for _ in 0..<2 {
      emitter.events.subscribe(on: desk) { _, value in
        await latch.pass()
        if inAChildTask, value == 1 {
          async let finished: Void = emitter.finishAndWait()
          await finished
        } else if value == 1 {
          await emitter.finishAndWait()
        }
        log.add(value)
      }
    }
    for value in 1...2 { emitter.send(value) }
    latch.open()
    await emitter.drain()
    #expect(log.value == [1, 2, 1, 2])
    extendLifetime(desk)
  }

  @Test func handlersThatPressOnEachOtherDoNotDeadlock() async {
    let (emitters, desk, latch, log) = ([Emitter<Int>(), Emitter<Int>()], Desk(), TaskGate(), Log<Int>())
    for index in 0..<2 {
      emitters[index].events.subscribe(on: desk, bufferingPolicy: .bufferingOldest(0)) { _, value in
        await latch.pass()
        if value == 0 { await emitters[1 - index].sendWithBackpressure(1) }
        log.add(value)
      }
      emitters[index].send(0)
    }
    latch.open()
    for emitter in emitters + emitters { await emitter.drain() }
    #expect(log.value.sorted() == [0, 0, 1, 1])
    for emitter in emitters { await emitter.finishAndWait() }
    extendLifetime(desk)
  }

  /// Promise: Waits.
  @Test func anUnstructuredTaskWaitsForTheHandlerThatStartedIt() async {
    let (emitter, desk, gate, log, waits) = (Emitter<Int>(), Desk(), TaskGate(), Log<Int>(), Log<Task<[Int], Never>>())
    emitter.events.subscribe(on: desk) { _, value in
      if value == 0 {
        waits.add(await started { await emitter.drain() ? log.value : [] })
        await gate.pass()
      }
      log.add(value)
    }
    emitter.send(0)
    await gate.waitForArrivals()
    gate.open()
    #expect(await waits.value[0].value == [0])
    emitter.finish()  // Its handler holds it.
    extendLifetime(desk)
  }

  /// The first handler's wait is over when the second begins its own, though it may have yet to wake.
  @Test func aWaitThatHasEndedClosesNoCycle() async {
    let (first, second, desk, gate, log) = (Emitter<Int>(), Emitter<Int>(), Desk(), TaskGate(), Log<Bool>())
    second.events.subscribeOnMain(desk, bufferingPolicy: .unbounded) { _, value in
      if value == 0 { await gate.pass() } else { log.add(await first.drain()) }
    }
    let began = TaskGate()
    first.events.subscribeOnMain(desk, bufferingPolicy: .unbounded) { _, _ in
      began.open()
      log.add(await second.drain())
    }
    second.send(0)
    first.send(0)
    await began.pass()
    await mainActorCatchesUp()
    second.send(1)
    gate.open()
    await second.drain()
    #expect(log.value == [true, true])
    extendLifetime(desk)
  }

  @Test(arguments: Backend.available)
  func aSourceDoesNotWaitForTheHandlersOfItsDemandButTheirTokensDo(_ backend: Backend) async {
    let (emitter, desk, gate, log) = (Emitter<Int>(backend: backend), Desk(), TaskGate(), Log<Bool>())
    let token = emitter.demand.subscribe(on: desk) { _, isObserved in
      await gate.pass()
      log.add(isObserved)
    }
    emitter.subscribe { _ in }.detach()
    #expect(await emitter.drain())
    let wait = await started { await token.drain() ? log.value : [] }
    gate.open()
    #expect(await wait.value == [true])
    extendLifetime(desk)
  }

  @Test(arguments: Backend.available)
  func aTokenWaitsForTheKeysThatDemandHasYetToAnnounce(_ backend: Backend) async {
    let (emitter, gate, log) = (KeyedEmitter<Int, Int>(backend: backend), Gate(), Log<Int>())
    let token = emitter.demand.subscribe { key, _ in
      if key == 0 || key == 3 { gate.pass() }
      log.add(key)
    }
    let first = Worker { emitter.subscribe(key: 0) { _ in }.detach() }
    await offThePool(gate.waitForArrival)
    for key in 1...3 { emitter.subscribe(key: key) { _ in }.detach() }
    let wait = await started { await token.drain() ? log.value : [] }
    gate.open()
    await offThePool(gate.waitForArrival)
    await mainActorCatchesUp()
    gate.open()
    #expect(await wait.value == [0, 1, 2, 3])
    await offThePool(first.join)
    token.cancel()
  }

  @Test(.enabled(if: allocation_counter_is_available()))
  func handlersThatAllWaitTakeLinearMemory() async {
    await #expect(processExitsWith: .success) {
      func bytesForEach(of count: Int, duringTheSend: Bool) async -> Int {
        let (emitter, desk, latch, gate) = (Emitter<Int>(), Desk(), TaskGate(), Gate())
        let (arrived, everyone) = (Locked(0), TaskGate())
        emitter.events.subscribe(on: desk) { _, _ in await latch.pass() }
        for _ in 0..<count {
          emitter.events.subscribe(on: desk) { _, _ in
            if arrived.increment() == count { everyone.open() }
            await emitter.drain()
          }
        }
        if duringTheSend { emitter.subscribe { _ in gate.pass() }.detach() }
        let before = allocation_counter_bytes_in_use()
        let sender = Worker { emitter.send(0) }
        await everyone.pass()
        await desk.ping()
        gate.open()
        await offThePool(sender.join)
        let bytes = allocation_counter_bytes_in_use() - before
        latch.open()
        await emitter.finishAndWait()
        extendLifetime(desk)
        return bytes / count
      }
      // What a waiting task takes depends on the toolchain, so two sizes are compared, after a run that pays for what happens
      // once. An array of latches for each handler would add 2,400 bytes or more.
      for duringTheSend in [false, true] {
        _ = await bytesForEach(of: 2, duringTheSend: duringTheSend)
        let few = await bytesForEach(of: 100, duringTheSend: duringTheSend)
        #expect(await bytesForEach(of: 400, duringTheSend: duringTheSend) - few < 2000)
      }
    }
  }
}
