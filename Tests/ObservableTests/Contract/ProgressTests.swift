import CAllocationCounter
import Foundation
import Observable
import TestSupport
import Testing

struct ProgressTests {
  #if CK_BACKEND
    /// Promise: Lock-free notification.
    @Test func notificationNeverWaitsForAWriter() {
      let (source, log, gate) = (KeyedObservableThreadSafeClass(backend: .concurrencyKit), Log<Int>(), Gate())
      let ear = Ear { log.add($0) }
      source.addObserver(ear)
      source.addObserver(Ear())
      source.addKeyedObserver(key: 5, ear)
      source.addKeyedObserver(key: ClashingKey(1), ear)
      // A writer compares keys under its lock.
      let writer = Worker { source.addKeyedObserver(key: ClashingKey(2) { gate.pass() }, ear) }
      gate.waitForArrival()
      Worker {
        source.post(1)
        source.post(2, key: 5)
        source.post(3, key: ClashingKey(1))
      }.join()
      gate.open()
      writer.join()
      #expect(log.value == [1, 2, 3])
    }

    /// Promise: Lock-free notification.
    @Test(.enabled(if: allocation_counter_is_available()))
    func sendAllocatesNothing() {
      let (plain, owner, heard) = (Emitter<Int>(), Ear(), Counter())
      let (byInt, byString, byStruct) = (
        KeyedEmitter<Int, Int>(), KeyedEmitter<String, Int>(), KeyedEmitter<ClashingKey, Int>()
      )
      plain.subscribe { _ in heard.add() }.detach()
      plain.subscribe(owner) { _, _ in heard.add() }
      byInt.subscribe(key: 1) { _ in heard.add() }.detach()
      byString.subscribe(key: "short") { _ in heard.add() }.detach()
      byStruct.subscribe(key: ClashingKey(1)) { _ in heard.add() }.detach()
      let count = allocations {
        plain.send(1)
        byInt.send(1, key: 1)
        byString.send(1, key: "short")
        byStruct.send(1, key: ClashingKey(1))
      }
      #expect(count == 0)
      #expect(heard.value == 10)
      extendLifetime(owner)
    }

    /// Promise: Lock-free notification.
    @Test(.enabled(if: allocation_counter_is_available()))
    func withObserversAllocatesNothingBeyondItsClosure() {
      enum Topic { case news }
      let (source, heard) = (KeyedObservableThreadSafeClass(), Counter())
      let ear = Ear { _ in heard.add() }
      source.addObserver(ear)
      source.addKeyedObserver(keys: [1, "short", Topic.news] as [AnyHashable], ear)
      let (first, second) = (Int.random(in: 1...9), Int.random(in: 1...9))
      let count = allocations {
        source.withObservers { (listener: any Listener) in listener.heard(first + second) }
        source.withKeyedObservers(key: 1) { (_, listener: any Listener) in listener.heard(first + second) }
        source.withKeyedObservers(key: "short") { (_, listener: any Listener) in listener.heard(first + second) }
        source.withKeyedObservers(key: Topic.news) { (_, listener: any Listener) in listener.heard(first + second) }
      }
      #if DEBUG || compiler(<6.3)
        #expect(count == 4)
      #else
        #expect(count == 0)  // Swift 6.3's optimiser makes the closure's box only for a queued observer.
      #endif
      #expect(heard.value == 8)
      extendLifetime(ear)
    }

    /// Promise: Threads.
    @Test func threadsThatComeAndGoLeaveOneRecord() async {
      await #expect(processExitsWith: .success) {
        let emitter = Emitter<Int>()
        emitter.subscribe { _ in }.detach()
        for _ in 0..<500 { Worker { emitter.send(1) }.join() }
        // A worker is joined a moment before its thread exits, so a few overlap.
        #expect((1..<100).contains(Diagnostics.threadRecordCount))
      }
    }

    /// Promise: Constant cost.
    @Test func writersDoNotLookAtThreadsThatHaveEnded() async {
      await #expect(processExitsWith: .success) {
        let (emitter, arrivals) = (Emitter<Int>(), Locked(0))
        emitter.subscribe { _ in arrivals.increment() }.detach()
        onThreads(100) { _ in
          emitter.send(1)
          _ = eventually { arrivals.value == 100 }
        }
        #expect(Diagnostics.threadRecordCount == 100)
        #expect(eventually { Diagnostics.scannedThreadRecordCount == 0 })
      }
    }

    /// Promise: Threads.
    @Test func aThreadMayNotifyFromItsOwnExitDestructors() {
      let (emitter, log, done) = (Emitter<Int>(), Log<Int>(), DispatchSemaphore(value: 0))
      emitter.subscribe { log.add($0) }.detach()
      var key = pthread_key_t()
      pthread_key_create(&key) { Unmanaged<OnRelease>.fromOpaque($0!).release() }
      Worker { [key] in
        emitter.send(1)
        let last = OnRelease {
          emitter.send(2)
          done.signal()
        }
        pthread_setspecific(key, Unmanaged.passRetained(last).toOpaque())
      }.join()
      done.waitOrStop("the thread to exit")
      #expect(log.value == [1, 2])
    }
  #endif

  /// Promise: Memory.
  @Test(.enabled(if: allocation_counter_is_available()), arguments: Backend.available)
  func anObservableThatNobodyObservesAllocatesNoTable(_ backend: Backend) {
    let ear = Ear()
    let unobserved = allocations {
      let source = KeyedObservableThreadSafeClass(backend: backend)
      source.withKeyedObservers(key: 1) { (_, _: any Listener) in }
      source.removeObserver(ear)
    }
    let observed = allocations { KeyedObservableThreadSafeClass(backend: backend).addObserver(ear) }
    #expect(unobserved <= 1)
    #expect(observed > 1)  // So a table would have shown.
  }
}

/// How often a second run of `body` calls the allocator.
func allocations(_ body: () -> Void) -> Int {
  body()
  let before = allocation_counter_read()
  body()
  return allocation_counter_read() - before
}

/// For one thread, and free of allocations in a debug build too.
final class Counter: @unchecked Sendable {
  private(set) var value = 0

  func add() { value += 1 }
}
