import Foundation
import Observable
import TestSupport
import Testing

struct ValueTests {
  @Test(arguments: Backend.available)
  func everyWayToWriteGivesNewAndOld(_ backend: Backend) {
    let (box, log, owner) = (ObservableValue(1, backend: backend), Log<[Int]>(), Ear())
    box.subscribe(owner, options: .initial) { log.add([$0, $1]) }
    box.value = 1
    box <~ 1 + 1
    #expect(
      box.modify {
        $0 += 1
        return "result"
      } == "result")
    #expect(!box.setIfChanged(3))
    #expect(box.setIfChanged(4))
    #expect(throws: CancellationError.self) {
      try box.modify {
        $0 = 99
        throw CancellationError()
      }
    }
    #expect(box.value == 4)
    #expect(log.value == [[1, 1], [1, 1], [2, 1], [3, 2], [4, 3]])
    extendLifetime(owner)
  }

  @Test func wrapsAProperty() {
    struct Settings { @ObservableValue var volume = 3 }
    let (settings, log, owner) = (Settings(), Log<Int>(), Ear())
    func watch(_ box: some ObservableProtocol<Int>) { box.subscribe(owner) { new, _ in log.add(new) } }
    watch(settings.$volume)
    settings.volume += 1
    #expect(log.value == [4])
    extendLifetime(owner)
  }

  /// Promise: One sequence.
  @Test(arguments: Backend.available)
  func oneThatSubscribesMidChainSeesNoGapOrRepeat(_ backend: Backend) {
    let (box, plain, initial, owner) = (ObservableValue(0, backend: backend), Log<[Int]>(), Log<[Int]>(), Ear())
    box.subscribe(owner) { [unowned box, unowned owner] new, _ in
      guard new == 1 else { return }
      box.value = 2
      #expect(box.value == 2)
      box.subscribe(owner) { plain.add([$0, $1]) }
      box.subscribe(owner, options: .initial) { initial.add([$0, $1]) }
      box.value = 3
    }
    box.value = 1
    #expect(plain.value == [[3, 2]])
    #expect(initial.value == [[2, 2], [3, 2]])
    extendLifetime(owner)
  }

  /// Promise: One sequence.
  @Test(arguments: Backend.available)
  func racingWritersAndSubscribersSeeOneChain(_ backend: Backend) {
    let (box, owner, inside) = (ObservableValue(0, backend: backend), Ear(), Locked(0))
    let logs = (0..<20).map { _ in Log<Int>() }
    onThreads(4) { thread in
      for round in 0..<1000 {
        box.modify { $0 += 1 }
        guard round % 200 == 0 else { continue }
        box.subscribe(owner, options: .initial) { new, _ in
          #expect(inside.increment() == 1)
          logs[thread * 5 + round / 200].add(new)
          inside.value = 0
        }
      }
    }
    for log in logs { #expect(log.value == Array(log.value[0]...4000)) }
    extendLifetime(owner)
  }

  /// Promise: One sequence.
  @Test(arguments: Backend.available)
  func boxesThatWriteToEachOtherDoNotDeadlock(_ backend: Backend) {
    let (boxes, owner, echoes) = ((0..<2).map { _ in ObservableValue(0, backend: backend) }, Ear(), Locked(0))
    for index in 0..<2 {
      boxes[index].subscribe(owner) { [unowned other = boxes[1 - index]] new, _ in
        if new > 0 { other.value = -new } else { echoes.increment() }
      }
    }
    onThreads(4) { thread in for value in 1...2000 { boxes[thread % 2].value = value } }
    #expect(echoes.value == 8000)
    extendLifetime(owner)
  }

  /// Promise: Racing writers.
  @Test(arguments: Backend.available)
  func atAFullBacklogOnlyAWriterOutsideCallbacksWaitsWithoutALimit(_ backend: Backend) {
    let (box, owner, gate, heard) = (ObservableValue(0, backend: backend), Ear(), Gate(), Locked(0))
    box.subscribe(owner) { _, _ in if heard.increment() == 1 { gate.pass() } }
    let deliverer = Worker { box.value = 0 }
    gate.waitForArrival()
    for value in 1...1024 { box.value = value }
    let outrunner = Worker { box.value = -1 }
    #expect(eventually { box.value == -1 })
    let emitter = Emitter<Int>(backend: backend)
    emitter.subscribe { box.value = $0 }.detach()
    for value in 1...20 { Worker { emitter.send(2000 + value) }.join() }
    #expect(!outrunner.isFinished)
    gate.open()
    deliverer.join()
    outrunner.join()
    #expect(heard.value == 1046)
    #expect(box.value == 2020)
    extendLifetime(owner)
  }

  /// Promise: Nesting.
  @Test(arguments: Backend.available)
  func aLongChainThatEndsIsNoCycle(_ backend: Backend) {
    let (box, owner) = (ObservableValue(0, backend: backend), Ear())
    box.subscribe(owner) { [unowned box] new, _ in
      if (1..<4096).contains(new) { box.value = new + 1 }
      if new == 1 { for _ in 0..<5000 { box.value = 0 } }
    }
    box.value = 1
    #expect(box.value == 4096)
    extendLifetime(owner)
  }

  @Test(arguments: Backend.available)
  func anOldValuesDeinitMayUseTheBox(_ backend: Backend) {
    let (box, log) = (ObservableValue<OnRelease?>(nil, backend: backend), Log<Bool>())
    box.value = OnRelease { log.add(box.value == nil) }
    box.value = nil
    box.value = OnRelease { log.add(box.value == nil) }
    box.modify { $0 = nil }
    #expect(log.value == [true, true])
  }

  @MainActor @Test(arguments: Backend.available)
  func onMainSeesChangesOneAtATime(_ backend: Backend) async {
    let (box, owner) = (ObservableValue(0, backend: backend), Ear())
    var log: [Int] = []
    box.subscribeOnMain(owner, options: .initial) { [unowned box] new, _ in
      if new == 1 { box.value = 2 }
      log.append(new)
    }
    #expect(log == [0])
    onThreads(1) { @Sendable _ in box.value = 1 }
    await mainActorCatchesUp()
    await mainActorCatchesUp()
    #expect(log == [0, 1, 2])
    extendLifetime((box, owner))
  }

  @MainActor @Test func aMainActorBoxNeedsNoSendableValue() {
    let (box, owner) = (ObservableValue(Memo(1)), Ear())
    var log: [Int?] = []
    box.subscribeOnMain(owner) { new, old in log = [new.data as? Int, old.data as? Int] }
    box <~ Memo(2)
    #expect(log == [2, 1])
    extendLifetime(owner)
  }

  @Test(arguments: Backend.available)
  func itsStreamStartsWithTheCurrentValueAndEndsWithTheBox(_ backend: Backend) async {
    var box: ObservableValue<Int>? = ObservableValue(1, backend: backend)
    let stream = box!.values
    box?.value = 2
    box = nil
    #expect(await stream.all == [1, 2])
  }

  @Test(arguments: Backend.available)
  func aBoxDrainsAndFinishesWithItsDerivedValues(_ backend: Backend) async {
    let (box, desk, gate, log) = (ObservableValue(0, backend: backend), Desk(), TaskGate(), Log<Int>())
    let distinct = box.removeDuplicates().values
    box.map { -$0 }.events.subscribe(on: desk) { _, value in
      await gate.pass()
      log.add(value)
    }
    for value in [0, 1] { box.value = value }
    let wait = await started { await box.drain() ? log.value : [] }
    gate.open()
    #expect(await wait.value == [0, 0, -1])
    box.value = 2
    await box.finishAndWait()
    #expect(log.value == [0, 0, -1, -2])
    box.value = 3
    #expect(await distinct.all == [0, 1, 2])
    #expect(await box.values.all == [3])
    extendLifetime(desk)
  }
}
