#if CK_BACKEND
  import CObserverCore
  import TestSupport
  import Testing

  @testable import Observable

  private func scannedThreads(of emitter: Emitter<Int>) -> Int {
    oc_scanned_threads(emitter.subscribers.table.storage.ckTable!.pointer)
  }

  /// Which threads a table's writers look at. Each test has a process of its own, to know how its threads are dealt into groups.
  struct VisitorTests {
    /// Promise: Constant cost.
    @Test func writersLookOnlyAtTheGroupsOfThreadsThatHaveSent() async {
      await #expect(processExitsWith: .success) {
        let (busy, quiet, gate) = (Emitter<Int>(), Emitter<Int>(), Gate())
        busy.subscribe { _ in gate.pass() }.detach()
        quiet.subscribe { _ in }.detach()
        let workers = (0..<127).map { _ in Worker { busy.send(1) } }
        for _ in workers { gate.waitForArrival() }
        quiet.send(1)
        #expect(scannedThreads(of: busy) == 128)
        #expect(scannedThreads(of: quiet) == 2)
        for _ in workers { gate.open() }
      }
    }

    /// There are more threads than groups, and each is inside the handler of an emitter of its own.
    @Test func aWriterFindsEveryVisitor() async {
      await #expect(processExitsWith: .success) {
        let (gate, released) = (Gate(), Locked(0))
        let emitters = (0..<130).map { _ in Emitter<Int>() }
        for emitter in emitters { emitter.subscribe { _ in gate.pass() }.detach() }
        let workers = emitters.map { emitter in Worker { emitter.send(1) } }
        for _ in workers { gate.waitForArrival() }
        for emitter in emitters { emitter.subscribers.table.holdDuringWalks(OnRelease { released.increment() }) }
        #expect(released.value == 0)
        for _ in workers { gate.open() }
        #expect(eventually { released.value == 130 })
      }
    }
  }
#endif
