import Foundation
import TestSupport
import Testing

@testable import Observable

/// An actor that tells when it dies.
private actor Mortal {
  private let member: OnRelease

  init(_ member: OnRelease) { self.member = member }
}

/// An actor on a queue of its own.
private actor Clerk {
  private final class Executor: SerialExecutor {
    let queue = DispatchQueue(label: "clerk")

    func enqueue(_ job: consuming ExecutorJob) {
      let job = UnownedJob(job)
      queue.async { job.runSynchronously(on: self.asUnownedSerialExecutor()) }
    }
  }

  private nonisolated let executor = Executor()

  nonisolated var unownedExecutor: UnownedSerialExecutor { executor.asUnownedSerialExecutor() }

  func check() { dispatchPrecondition(condition: .onQueue(executor.queue)) }
}

struct ActorPoolTests {
  @Test func onlyChildTasksShareATaskSlot() async {
    let slot = TaskSlot<Int>()
    await slot.bind(1) {
      async let child = slot.current
      let unstructured = Task {
        async let grandchild = slot.current
        return await [slot.current, grandchild]
      }
      let member = await withTaskGroup { group in
        group.addTask { slot.current }
        return await group.next()!
      }
      #expect(await [slot.current, child, member] == [1, 1, 1])
      #expect(await unstructured.value == [nil, nil])
      #expect(await Task.detached { slot.current }.value == nil)
    }
  }

  @Test func aProxyLetsOneWorkerComeAtATimeAndLeavesAGapAfterALoop() async {
    final class Visit: ReadyMailbox {
      let latch = TaskGate()

      func run(by _: PoolWorker) async { latch.open() }
    }
    let (desk, visits, workers) = (Desk(), [Visit(), Visit()], [PoolWorker(), PoolWorker()])
    let proxy = ActorProxy.shared(by: desk)
    #expect(proxy === ActorProxy.shared(by: desk))
    #expect(proxy.send(workers[0], for: visits[0]) == .now && proxy.send(workers[1], for: visits[1]) == .later)
    #expect(await proxy.admit(workers[0]))
    await visits[1].latch.pass()
    #expect(proxy.send(workers[1], for: visits[1]) == .now)
    await proxy.leave()
    #expect(await !proxy.admit(workers[1]) && workers[1].slice.isOver)
    #expect(proxy.send(workers[1], for: visits[1]) == .now)
    #expect(await proxy.admit(workers[1]))
    extendLifetime(desk)
  }

  /// Promise: Pace.
  @Test(arguments: [false, true])
  func aStuckHandlerDelaysNobodyElse(isOnTheSameActor: Bool) async {
    let (emitter, latch, desks) = (Emitter<Int>(), TaskGate(), (0..<40).map { _ in Desk() })
    for desk in desks {
      emitter.events.subscribe(on: isOnTheSameActor ? desks[0] : desk) { _, _ in await latch.pass() }
    }
    let last = emitter.events.subscribe(on: desks[0]) { _, _ in }
    emitter.send(0)
    #expect(await last.drain())
    latch.open()
    await emitter.finishAndWait()
    extendLifetime(desks)
  }

  /// Promise: Pace.
  @Test func aHandlerThatBlocksItsThreadDelaysNoOtherActor() async {
    await #expect(processExitsWith: .success) {
      let (emitter, desks, done) = (Emitter<Int>(), [Desk(), Desk()], DispatchSemaphore(value: 0))
      emitter.events.subscribe(on: desks[0]) { _, _ in done.waitOrStop("the other actor") }
      emitter.events.subscribe(on: desks[1]) { _, _ in done.signal() }
      emitter.send(0)
      #expect(await emitter.drain())
      extendLifetime(desks)
    }
  }

  /// Promise: Nothing is inherited.
  @Test func aHandlerThatCancelsItsTaskCancelsNoOtherCall() async {
    let (emitter, desks, log) = (Emitter<Int>(), (0..<5).map { _ in Desk() }, Log<Bool>())
    for desk in desks {
      emitter.events.subscribe(on: desk) { _, _ in
        log.add(Task.isCancelled)
        withUnsafeCurrentTask { $0?.cancel() }
      }
    }
    for value in 0..<10 { emitter.send(value) }
    await emitter.drain()
    #expect(log.value == Array(repeating: false, count: 50))
    extendLifetime(desks)
  }

  @Test func aFewTasksServeManyActors() async {
    await #expect(processExitsWith: .success) {
      // The tasks are kept, or a new one would get the address of one that has ended.
      let (emitter, desks, tasks) = (Emitter<Int>(), (0..<1000).map { _ in Desk() }, Locked(Set<UnsafeCurrentTask?>()))
      for desk in desks {
        emitter.events.subscribe(on: desk) { _, _ in
          withUnsafeCurrentTask { task in tasks.with { _ = $0.insert(task) } }
        }
      }
      emitter.send(0)
      await emitter.drain()
      #expect((1..<200).contains(tasks.value.count))
      extendLifetime(desks)
    }
  }

  @Test(arguments: Backend.available)
  func busyMailboxesDoNotKeepTheirActor(_ backend: Backend) async {
    let (emitter, died, calls) = (KeyedEmitter<Int, Int>(backend: backend), TaskGate(), Locked(0))
    let mortal = Locked<Mortal?>(Mortal(OnRelease(died.open)))
    for key in 0..<8 {
      emitter.events(key: key).subscribe(on: mortal.value!) { _, _ in
        if calls.increment() == 500 { mortal.value = nil }
        emitter.send(0, key: key)
      }
    }
    for key in 0..<8 { emitter.send(0, key: key) }
    await died.pass()
    await emitter.drain()
    #expect(emitter.observerCount == 0)
  }

  @Test func anActorWithAnExecutorOfItsOwnIsServedThereAndMayDie() async {
    let (emitter, clerk, latch, log) = (Emitter<Int>(), Locked<Clerk?>(Clerk()), TaskGate(), Log<Int>())
    emitter.events.subscribe(on: clerk.value!) { actor, value in
      await latch.pass()
      actor.check()
      log.add(value)
      if value == 4 { clerk.value = nil }
    }
    for value in 0..<10 { emitter.send(value) }
    latch.open()
    await emitter.drain()
    #expect(log.value == Array(0...4))
  }

  /// Promise: Fairness.
  @Test func aTimeSliceLooksAtTheClockAfterEveryThirdCall() {
    for quickCalls in [0, 1, 2, 65, 1000] {
      var slice = TimeSlice()
      for _ in 0..<quickCalls { slice.countCall() }
      while uptime() <= slice.end {}
      for _ in 0..<3 { slice.countCall() }
      #expect(slice.isOver)
    }
  }
}
