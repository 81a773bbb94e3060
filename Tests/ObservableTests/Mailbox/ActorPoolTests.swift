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
  @Test func childTasksShareATaskSlotAndOthersCopyIt() async {
    let slot = TaskSlot<Int>()
    @Sendable func look() -> String { slot.current.map { "\($0.content) \($0.isCopy)" } ?? "none" }
    await slot.bind(1) { binding in
      let (latch, log) = (TaskGate(), Log<String>())
      let early = Task {
        await latch.pass()
        async let grandchild = look()
        return await [look(), grandchild]
      }
      binding.update { $0 = 2 }
      latch.open()
      async let child = look()
      await withDiscardingTaskGroup { $0.addTask { log.add(look()) } }
      #expect(await [look(), child] + log.value == ["2 false", "2 false", "2 false"])
      #expect(await early.value == ["1 true", "1 true"])
      #expect(await Task.detached { look() }.value == "none")
    }
  }

  @Test func aTaskBelongsToItsCallOnlyWhileThatRuns() async {
    let (emitter, desk, later, latch) = (Emitter<OnRelease?>(), Desk(), TaskGate(), TaskGate())
    let tasks = Log<Task<Bool, Never>>()
    @Sendable func startTask() {
      tasks.add(
        Task {
          await later.pass()
          return Call.current != nil
        })
    }
    emitter.events.subscribe(on: desk) { _, value in
      if value == nil { await latch.pass() }
      startTask()
    }
    // The second task is started between two calls.
    emitter.send(OnRelease(startTask))
    await emitter.drain()
    emitter.send(nil)
    await latch.waitForArrivals()
    await later.waitForArrivals(2)
    later.open()
    for task in tasks.value { #expect(await !task.value) }
    latch.open()
    extendLifetime(desk)
  }

  @Test func aValuesDeinitBetweenCallsIsInNoCall() async {
    let (emitter, desk, latch, isInACall) = (Emitter<OnRelease>(), Desk(), TaskGate(), Log<Bool>())
    emitter.events.subscribe(on: desk) { _, _ in
      await latch.pass()
      isInACall.add(Call.current != nil)
    }
    // The handler waits until the sender has let go of the value, so its worker releases it.
    func send() { emitter.send(OnRelease { isInACall.add(Call.current != nil) }) }
    send()
    emitter.send(OnRelease {})
    latch.open()
    await emitter.finishAndWait()
    #expect(isInACall.value.prefix(2) == [true, false])
    extendLifetime(desk)
  }

  @Test func aWaitDoesNotQueueBehindOneForMore() async {
    let mailbox = Mailbox<Int>(.unbounded)
    for value in 1...2 { mailbox.put(value) }
    var waits: [Task<Bool, Never>] = []
    for count in [2, 1] {
      waits.append(await started { await Wait.until(Goals([Goal(mailbox, .taken, count)]), isCancellable: false) })
    }
    for wait in waits.reversed() {
      _ = mailbox.take()
      #expect(await wait.value)
    }
  }

  @Test func aDoorLetsOneWorkerComeAtATimeAndLeavesAGapAfterATurn() async {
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
      let (emitter, desks, tasks) = (Emitter<Int>(), (0..<1000).map { _ in Desk() }, Locked(Set<ObjectIdentifier>()))
      let workers = Log<PoolWorker>()
      for desk in desks {
        emitter.events.subscribe(on: desk) { _, _ in
          let worker = Call.current!.call.worker
          if tasks.with({ $0.insert(ObjectIdentifier(worker)).inserted }) { workers.add(worker) }
        }
      }
      emitter.send(0)
      await emitter.drain()
      #expect((1..<200).contains(workers.value.count))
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

  @Test func aPaceLooksAtTheClockAfterEveryThirdCall() {
    for quickCalls in [0, 1, 2, 65, 1000] {
      var slice = TimeSlice()
      for _ in 0..<quickCalls { slice.countCall() }
      while uptime() <= slice.end {}
      for _ in 0..<3 { slice.countCall() }
      #expect(slice.isOver)
    }
  }
}
