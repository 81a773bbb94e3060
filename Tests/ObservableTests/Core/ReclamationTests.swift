#if CK_BACKEND
  import Foundation
  import Observable
  import TestSupport
  import Testing

  /// These count the nodes of the whole process, so each runs in one of its own.
  struct ReclamationTests {
    @Test func aPinnedListKeepsItsNodesAndNoOthers() async {
      await #expect(processExitsWith: .success) {
        let (source, gate) = (KeyedObservableThreadSafeClass(), Gate())
        let ears = [Ear { _ in gate.pass() }] + (1..<10).map { _ in Ear() }
        source.addKeyedObserver(key: 0, ears)
        let sender = Worker { source.post(0, key: 0) }
        gate.waitForArrival()
        source.addKeyedObserver(keys: Array(1...1000), ears[1])
        source.removeAllObservers()
        #expect(eventually { Diagnostics.liveNodeCount <= 10 })
        #expect(Diagnostics.liveNodeCount == 10)
        gate.open()
        sender.join()
        #expect(eventually { Diagnostics.liveNodeCount == 0 })
        extendLifetime(source)
      }
    }

    @Test func nodesThatANotificationFindsDeadGoWithNoFurtherCall() async {
      await #expect(processExitsWith: .success) {
        let source = ObservableThreadSafeClass()
        source.addObserver((0..<50_000).map { _ in Ear() })
        #expect(Diagnostics.liveNodeCount == 50_000)
        source.post(0)
        #expect(eventually { Diagnostics.liveNodeCount == 0 })
        extendLifetime(source)
      }
    }

    @Test func handlersDoNotPileUpBehindADeinitThatBlocks() async {
      await #expect(processExitsWith: .success) {
        let (emitter, callback, reaper, census) = (KeyedEmitter<Int, Int>(), Gate(), Gate(), Census())
        emitter.subscribe(key: 0) { _ in callback.pass() }.detach()
        let sender = Worker { emitter.send(0, key: 0) }
        callback.waitForArrival()
        let token = emitter.subscribe(key: 1) { [member = OnRelease(reaper.pass)] _ in member.touch() }
        token.cancel()
        reaper.waitForArrival()
        for key in 1...30_000 { emitter.subscribe(key: key, census.handler()).cancel() }
        let source = ObservableThreadSafeClass()
        for _ in 0..<30_000 {
          source.addObserver(Ear())
          source.post(0)
        }
        #expect(census.alive < 5000)
        #expect(Diagnostics.liveNodeCount < 10_000)
        reaper.open()
        callback.open()
        sender.join()
        #expect(eventually { census.alive == 0 })
      }
    }
  }
#endif
