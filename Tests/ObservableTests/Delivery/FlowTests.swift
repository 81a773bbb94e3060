import Foundation
import Observable
import TestSupport
import Testing

struct FlowTests {
  @Test(arguments: Backend.available, [0, 3])
  func backpressureLosesNothing(_ backend: Backend, bound: Int) async {
    let (emitter, desk, log) = (KeyedEmitter<Int, Int>(backend: backend), Desk(), Log<Int>())
    let stream = emitter.events.map(\.value).values(bufferingPolicy: .bufferingNewest(bound))
    let token = emitter.events(key: 1).subscribe(on: desk, bufferingPolicy: .bufferingOldest(bound)) { log.add($1) }
    async let streamed = stream.all
    await withDiscardingTaskGroup { group in
      for start in [0, 300, 600] {
        group.addTask { for value in start..<start + 300 { await emitter.sendWithBackpressure(value, key: 1) } }
      }
    }
    await emitter.finishAndWait()
    #expect(await streamed.sorted() == Array(0..<900))
    #expect(log.value.sorted() == Array(0..<900))
    #expect(stream.droppedCount + token.droppedCount == 0)
    extendLifetime(desk)
  }

  @Test(arguments: Backend.available, ["take", "cancel", "release", "finish"])
  func aSenderWaitsUntilThereIsRoomOrNoReasonTo(_ backend: Backend, relief: String) async throws {
    let (emitter, returned) = (Emitter<Int>(backend: backend), Locked(0))
    var stream: ObserverStream<Int>? = emitter.values(bufferingPolicy: .bufferingNewest(2))
    let sender = Task {
      for value in 1...3 {
        await emitter.sendWithBackpressure(value)
        returned.increment()
      }
    }
    #expect(await soon { emitter.debugDescription.contains("3 waiting") })
    for _ in 0..<20 { await Task.yield() }
    #expect(returned.value == 2)
    switch relief {
    case "take": #expect(try await stream?.next(timeout: .zero) == 1)
    case "cancel": sender.cancel()
    case "release": stream = nil
    default: emitter.finish()
    }
    #expect(await soon { returned.value == 3 })
    emitter.finish()
    if let stream { #expect(await stream.all == (relief == "take" ? [2, 3] : [1, 2, 3])) }
  }

  @Test(arguments: Backend.available)
  func aSendFromAHandlerStaysPlain(_ backend: Backend) async {
    let (outer, inner) = (Emitter<Int>(backend: backend), Emitter<Int>(backend: backend))
    let stream = inner.values(bufferingPolicy: .bufferingOldest(1))
    outer.subscribe { inner.send($0) }.detach()
    for value in 1...3 { await outer.sendWithBackpressure(value) }
    #expect(stream.droppedCount == 2)
  }

  @Test func aHandlerDoesNotWaitForItsOwnMailbox() async {
    let (emitter, desk, log) = (Emitter<Int>(), Desk(), Log<Int>())
    emitter.events.subscribe(on: desk, bufferingPolicy: .bufferingNewest(1)) { _, value in
      if value == 0 { for next in 1...3 { await emitter.sendWithBackpressure(next) } }
      log.add(value)
    }
    emitter.send(0)
    #expect(await soon { log.value == [0, 1, 2, 3] })
    await emitter.finishAndWait()
    extendLifetime(desk)
  }

  @Test(arguments: Backend.available, ["immediate", "queue", "once", "mailbox", "merged", "every key", "finished key"])
  func finishAndWaitWaitsForEveryKindOfHandler(_ backend: Backend, kind: String) async {
    let (emitter, other, gate, log) = (KeyedEmitter<Int, Int>(backend: backend), Emitter<Int>(), Gate(), Log<String>())
    let handler: @Sendable (Int) -> Void = { value in
      guard value == 1 else { return }
      gate.pass()
      log.add("handled")
    }
    let (events, unread) = (emitter.events(key: 1), emitter.values(key: 1))
    let token =
      switch kind {
      case "immediate": events.subscribe(handler)
      case "once": events.once(delivery: .queue(.global()), handler)
      case "mailbox": events.subscribe(on: .global(), handler)
      case "merged": events.merged(with: other.events).subscribe(delivery: .queue(.global()), handler)
      case "every key": emitter.events.map(\.value).subscribe(delivery: .queue(.global()), handler)
      default: events.subscribe(delivery: .queue(.global()), handler)
      }
    let sender = Worker { emitter.send(1, key: 1) }
    await offThePool(gate.waitForArrival)
    if kind == "finished key" { emitter.finish(key: 1) }
    let waiter = Task {
      withUnsafeCurrentTask { $0?.cancel() }
      await emitter.finishAndWait()
      log.add("returned")
    }
    #expect(await soon { emitter.observerCount == 0 })
    // Many turns of other threads, in which a waiter that did not wait would finish.
    for _ in 0..<20 { await offThePool { other.send(2) } }
    gate.open()
    await waiter.value
    await offThePool(sender.join)
    #expect(log.value == ["handled", "returned"])
    extendLifetime((token, unread))
  }

  @Test(arguments: [false, true])
  func handlersMayFinishTheirOwnSource(inAChildTask: Bool) async {
    let (emitter, desk, log) = (Emitter<Int>(), Desk(), Log<Int>())
    let (latch, count) = (Latch(), inAChildTask ? 1 : 2)
    for _ in 0..<count {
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
    #expect(await soon { log.value.count == count * 2 })
    extendLifetime(desk)
  }

  @Test func aTaskThatAHandlerLeavesBehindWaitsForItToo() async {
    let (emitter, desk, log, latch) = (Emitter<Int>(), Desk(), Log<Int>(), Latch())
    emitter.events.subscribe(on: desk) { _, value in
      if value == 1 {
        await latch.pass()
        Task {
          await emitter.finishAndWait()
          log.add(0)
        }
      }
      await Task.yield()
      log.add(value)
    }
    for value in 1...200 { emitter.send(value) }
    latch.open()
    #expect(await soon { log.value.count == 201 })
    #expect(log.value.last == 0)
    extendLifetime(desk)
  }
}
