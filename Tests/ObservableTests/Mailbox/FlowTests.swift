import Foundation
import Observable
import TestSupport
import Testing

struct FlowTests {
  /// Promise: Nothing goes uncounted.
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
    let sender = await started {
      for value in 1...3 {
        await emitter.sendWithBackpressure(value)
        returned.increment()
      }
    }
    #expect(returned.value == 2 && stream?.pendingCount == 3)
    switch relief {
    case "take": #expect(try await stream?.next(timeout: .zero) == 1)
    case "cancel": sender.cancel()
    case "release": stream = nil
    default: emitter.finish()
    }
    await sender.value
    emitter.finish()
    if let stream { #expect(await stream.all == (relief == "take" ? [2, 3] : [1, 2, 3])) }
  }

  @Test(arguments: ["stream", "queue", "actor"])
  func aMailboxWithoutAPolicyHoldsASenderBackPast1024(_ kind: String) async {
    let (emitter, held, desk, gate, returned) = (Emitter<Int>(), HeldQueue(), Desk(), TaskGate(), Locked(0))
    let stream = kind == "stream" ? emitter.values() : nil
    let token =
      kind == "queue"
      ? emitter.events.subscribe(on: held.queue) { _ in }
      : kind == "actor" ? emitter.events.subscribe(on: desk) { _, _ in await gate.pass() } : nil
    let free = [emitter.values(bufferingPolicy: .unbounded), emitter.events.ignoringBackpressure().values()]
    if kind == "actor" {
      emitter.send(0)
      await gate.waitForArrivals()
    }
    let sender = await started {
      for value in 1...1500 {
        await emitter.sendWithBackpressure(value)
        returned.increment()
      }
    }
    var pending: Int? { stream?.pendingCount ?? token?.pendingCount }
    #expect(returned.value == 1024)
    #expect(pending == 1025)
    for _ in 0..<10 { emitter.send(0) }
    #expect(pending == 1035)
    stream?.cancel()
    token?.cancel()
    gate.open()
    await sender.value
    #expect(free.allSatisfy { $0.pendingCount >= 1510 && $0.droppedCount == 0 })
    extendLifetime(desk)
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
    for _ in 0..<2 { await emitter.drain() }
    #expect(log.value == [0, 1, 2, 3])
    await emitter.finishAndWait()
    extendLifetime(desk)
  }

  /// Promise: Backpressure.
  @Test(arguments: Backend.available)
  func sendersGoOnAsTheirOwnValuesComeWithinTheBound(_ backend: Backend) async throws {
    let (emitter, returned) = (Emitter<Int>(backend: backend), Log<Int>())
    let stream = emitter.values(bufferingPolicy: .bufferingOldest(2))
    var senders: [Task<Void, Never>] = []
    for value in 0..<8 {
      senders.append(
        await started {
          await emitter.sendWithBackpressure(value)
          returned.add(value)
        })
    }
    for value in 0..<6 {
      #expect(returned.value == Array(0..<value + 2))
      #expect(try await stream.next(timeout: .zero) == value)
      await senders[value + 2].value
      await mainActorCatchesUp()
    }
  }

  @Test(arguments: Backend.available)
  func aSubscriptionThatIgnoresBackpressureDropsAndHoldsNobodyBack(_ backend: Backend) async {
    let (emitter, other) = (Emitter<Int>(backend: backend), Emitter<Int>(backend: backend))
    let display = emitter.events.ignoringBackpressure().map { $0 * 2 }.merged(with: other.events)
      .values(bufferingPolicy: .bufferingNewest(1))
    let audit = emitter.values(bufferingPolicy: .bufferingOldest(2))
    async let audited = audit.all
    for value in 1...20 { await emitter.sendWithBackpressure(value) }
    for source in [emitter, other] { source.finish() }
    #expect(await audited == Array(1...20))
    #expect(await display.all == [40] && display.droppedCount == 19)
  }
}
