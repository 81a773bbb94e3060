import CAllocationCounter
import Foundation
import Observable
import TestSupport
import Testing

struct BacklogTests {
  /// The other writer makes one change for each that is delivered, so the backlog is never full and never empty.
  /// Promise: Racing writers.
  @Test(arguments: Backend.available, [false, true])
  func aWriterIsRelievedWhileAnotherGoesOnWriting(_ backend: Backend, fromAHandler: Bool) {
    let (box, owner, feed) = (ObservableValue(0, backend: backend), Ear(), Emitter<Int>(backend: backend))
    let (heard, hasReturned, turn) = (Locked(0), Locked(false), DispatchSemaphore(value: 0))
    feed.subscribe { box.value = $0 }.detach()
    box.subscribe(owner) { [unowned box] new, _ in
      heard.increment()
      guard !hasReturned.value, new >= 0 else { return }
      turn.signal()
      _ = eventually { box.value != new || hasReturned.value }
    }
    let other = Worker {
      var value = 0
      while !hasReturned.value, value < 20_000 {
        guard turn.wait(timeout: .now() + .milliseconds(5)) == .success else { continue }
        value += 1
        if fromAHandler { feed.send(value) } else { box.value = value }
      }
      if !hasReturned.value { box.value = -1 }
    }
    box.value = 0
    hasReturned.value = true
    other.join()
    #expect(box.value > 0)
    #expect(heard.value == box.value + 1)
    extendLifetime(owner)
  }

  /// Promise: Racing writers.
  @Test(arguments: Backend.available)
  func aFloodFromAHandlerKeepsTheBacklogBounded(_ backend: Backend) {
    let (box, owner, feed) = (ObservableValue(0, backend: backend), Ear(), Emitter<Int>(backend: backend))
    let (heard, gate, stop) = (Locked(0), Gate(), Locked(false))
    feed.subscribe { box.value = $0 }.detach()
    box.subscribe(owner) { _, _ in if heard.increment() == 1 { gate.pass() } }
    let deliverer = Worker { box.value = 0 }
    gate.waitForArrival()
    let start = ContinuousClock.now
    let flooder = Worker { for value in 1...100_000 where !stop.value { feed.send(value) } }
    #expect(eventually { box.value > 1024 })
    // Far more writes of another thread than a flooder that did not wait would need.
    let other = ObservableValue(0, backend: backend)
    for value in 0..<200_000 { other.value = value }
    stop.value = true
    // After its first 1,024, each 256 have cost the flooder a wait of at least 25 ms. No schedule can break that.
    #expect(box.value <= 1025 + 257 * Int((.now - start) / .milliseconds(25)))
    gate.open()
    deliverer.join()
    flooder.join()
    #expect(heard.value == box.value + 1)
    extendLifetime(owner)
  }

  @Test(arguments: Backend.available)
  func aRoundThatWaitsForAHandlersWritesIsNoDeadlock(_ backend: Backend) {
    let (box, owner, feed) = (ObservableValue(0, backend: backend), Ear(), Emitter<Int>(backend: backend))
    let (gate, heard) = (Gate(), Locked(0))
    box.subscribe(owner) { _, _ in if heard.increment() == 1 { gate.pass() } }
    feed.subscribe { for value in 1...$0 { box.value = value } }.detach()
    let deliverer = Worker { box.value = 0 }
    gate.waitForArrival()
    Worker { feed.send(2000) }.join()
    gate.open()
    deliverer.join()
    #expect(heard.value == 2001)
    extendLifetime(owner)
  }

  /// Promise: Nesting.
  @Test(arguments: Backend.available)
  func aLineOfBoxesUnderLoadIsNoCycle(_ backend: Backend) {
    let (boxes, owner, heard) = ((0..<12).map { _ in ObservableValue(0, backend: backend) }, Ear(), Locked(0))
    for (box, next) in zip(boxes, boxes.dropFirst()) { box.subscribe(owner) { new, _ in next.value = new } }
    boxes[11].subscribe(owner) { _, _ in heard.increment() }
    onThreads(4) { thread in for value in 0..<1500 { boxes[thread * 3].value = value } }
    #expect(heard.value == 6000)
    extendLifetime(owner)
  }

  /// The subscriber lets the others get ahead as far as they can, so they take over from each other again and again.
  /// Promise: Racing writers.
  @Test(arguments: Backend.available)
  func writersThatTakeOverFromEachOtherKeepToTheBound(_ backend: Backend) {
    let (box, owner, peak) = (ObservableValue(0, backend: backend), Ear(), Locked(0))
    box.subscribe(owner) { [unowned box] new, _ in
      peak.with { $0 = max($0, box.value - new) }
      sched_yield()
    }
    onThreads(3) { _ in for _ in 0..<3000 { box.modify { $0 += 1 } } }
    #expect(peak.value <= 1024 + 3)
    extendLifetime(owner)
  }

  #if CK_BACKEND
    @Test(.enabled(if: allocation_counter_is_available()))
    func anUncontendedWriteAllocatesNothing() {
      let (box, owner, heard) = (ObservableValue(0), Ear(), Counter())
      box.subscribe(owner) { _, _ in heard.add() }
      let token = box.map { $0 + 1 }.events.subscribe { _ in heard.add() }
      let count = allocations {
        box.value = 1
        box.modify { $0 += 1 }
      }
      #expect(count == 0 && heard.value == 9)
      extendLifetime((owner, token))
    }
  #endif
}
