#if CK_BACKEND
  import CSandbox
  import Foundation
  import Observable
  import TestSupport
  import Testing

  /// These count the nodes of the whole process, so each runs in one of its own.
  struct ReclamationTests {
    /// Promise: Blocked handlers.
    @Test func aPinnedListKeepsItsNodesAndNoOthers() async {
      await #expect(processExitsWith: .success) {
        Diagnostics.countNodes()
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
        Diagnostics.countNodes()
        let source = ObservableThreadSafeClass()
        source.addObserver((0..<50_000).map { _ in Ear() })
        #expect(Diagnostics.liveNodeCount == 50_000)
        source.post(0)
        #expect(eventually { Diagnostics.liveNodeCount == 0 })
        extendLifetime(source)
      }
    }

    /// Promise: Release of handlers.
    @Test func handlersDoNotPileUpBehindADeinitThatBlocks() async {
      await #expect(processExitsWith: .success) {
        Diagnostics.countNodes()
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

    /// Promise: Memory.
    @Test func emittersThatFinishThemselvesDoNotPileUpEither() async {
      await #expect(processExitsWith: .success) {
        Diagnostics.countNodes()
        for backend in Backend.available {
          let (reaper, census) = (Gate(), Census())
          func finishFromInside(keeping member: consuming OnRelease) {
            let emitter = Emitter<Int>(backend: backend)
            emitter.subscribe { [unowned emitter, member] _ in
              member.touch()
              emitter.finish()
            }.detach()
            emitter.send(0)
          }
          let blocked = Worker { finishFromInside(keeping: OnRelease(reaper.pass)) }
          reaper.waitForArrival()
          for _ in 0..<20_000 { finishFromInside(keeping: census.member()) }
          #expect(census.alive < 5000)
          reaper.open()
          blocked.join()
          #expect(eventually { census.alive == 0 && Diagnostics.liveNodeCount == 0 })
        }
      }
    }

    /// Promise: Memory.
    @Test func deadOwnersGoThoughTheyAreSpreadOverManyTables() async {
      await #expect(processExitsWith: .success) {
        Diagnostics.countNodes()
        for backend in Backend.available {
          let (keys, emitters) = (
            Census(), (0..<300).map { _ in KeyedEmitter<ClashingKey, Int>(backend: backend) }
          )
          var owners = (0..<100).map { _ in Ear() }
          for emitter in emitters {
            for owner in owners { emitter.subscribe(owner, key: ClashingKey(0, census: keys)) { _, _ in } }
          }
          #expect(keys.alive == 300)
          owners = []
          for emitter in emitters { emitter.send(0, key: ClashingKey(0)) }
          #expect(eventually { keys.alive == 0 && Diagnostics.liveNodeCount == 0 })
          extendLifetime(emitters)
        }
      }
    }

    @Test func aDeinitHasTheClientsSignalMaskAndNoThreadStays() async {
      await #expect(processExitsWith: .success) {
        for backend in Backend.available {
          func status(of thread: String, _ field: String) -> Substring? {
            let text = try? String(contentsOfFile: "/proc/\(thread)/status", encoding: .utf8)
            return text?.split(separator: "\n").first { $0.hasPrefix(field) }
          }
          let masks = Log<Substring?>()
          Worker {
            sandbox_unblock_signals()
            let emitter = Emitter<Int>(backend: backend)
            let member = Locked<OnRelease?>(OnRelease { masks.add(status(of: "thread-self", "SigBlk")) })
            emitter.subscribe { [unowned emitter, member = member.with { $0.take() }] _ in
              member?.touch()
              emitter.finish()
            }.detach()
            emitter.send(0)
          }.join()
          #expect(eventually { !masks.value.isEmpty })
          #expect(masks.value == ["SigBlk:\t0000000000000000"])
          let threads = { (try? FileManager.default.contentsOfDirectory(atPath: "/proc/self/task")) ?? [] }
          #expect(!threads().isEmpty)
          #expect(
            eventually { !threads().contains { status(of: "self/task/\($0)", "Name") == "Name:\tobservable-reap" } })
        }
      }
    }

    #if arch(x86_64)
      @Test(.withoutSanitizer, .enabled(if: getenv("OBSERVABLE_WITHOUT_MEMBARRIER") == nil))
      func aBarrierThatLacksMemoryIsTriedAgain() async {
        await #expect(processExitsWith: .success) {
          let (emitter, gate) = (Emitter<Int>(), Gate())
          let tokens = [emitter.subscribe { _ in gate.pass() }, emitter.subscribe { _ in }]
          let sender = Worker { emitter.send(1) }
          gate.waitForArrival()
          Worker {
            sandbox_unblock_signals()
            let calls = sandbox_starve_membarrier()!
            precondition(tokens[1].cancelAndWait() && calls.pointee > 3)
          }.join()
          gate.open()
          sender.join()
        }
      }
    #endif
  }
#endif
