import Foundation
import Observable
import TestSupport
import Testing

struct ThreadTests {
  private final class Looping: KeyedObservableThread {
    let gate = Gate()

    override func main() {
      while isExecuting { gate.pass() }
    }
  }

  @Test(arguments: Backend.available)
  func cancelEndsALoopOnIsExecuting(_ backend: Backend) {
    let thread = Looping(backend: backend)
    #expect(!thread.isExecuting)
    thread.start()
    thread.gate.waitForArrival()
    #expect(thread.isExecuting)
    thread.cancel()
    thread.gate.open()
    #expect(eventually { thread.isFinished })
  }

  @MainActor @Test(arguments: Backend.available)
  func oneAddedOnTheMainActorIsCalledThere(_ backend: Backend) async {
    let (thread, log) = (KeyedObservableThread(backend: backend), Log<Int>())
    let ear = Ear {
      MainActor.preconditionIsolated()
      log.add($0)
    }
    thread.addObserver(ear)
    thread.addKeyedObserver(key: "k", ear)
    thread.post(1)
    thread.post(2, key: "k")
    #expect(log.value == [])
    await mainActorCatchesUp()
    #expect(log.value == [1, 2])
    extendLifetime(ear)
  }

  @Test(arguments: Backend.available)
  func oneAddedOnAnOperationQueueIsCalledOnItsUnderlyingQueue(_ backend: Backend) {
    let (thread, log) = (Locked(ObservableThread(backend: backend)), Log<Int>())
    let (operations, queue) = (OperationQueue(), DispatchQueue(label: "underlying"))
    let ear = Ear {
      dispatchPrecondition(condition: .onQueue(queue))
      log.add($0)
    }
    operations.underlyingQueue = queue
    let added = DispatchSemaphore(value: 0)
    operations.addOperation {
      thread.value.addObserver(ear)
      added.signal()
    }
    added.waitOrStop("the operation")
    thread.value.post(1)
    #expect(queue.sync { log.value } == [1])
    extendLifetime(ear)
  }

  @Test(arguments: Backend.available)
  func oneAddedElsewhereIsCalledInOrderOnAQueueOfTheObservable(_ backend: Backend) {
    let (thread, log, gate) = (ObservableThread(backend: backend), Log<Int>(), Gate())
    let ear = Ear {
      dispatchPrecondition(condition: .notOnQueue(.main))
      if $0 == 0 { gate.pass() }
      log.add($0)
    }
    Worker { thread.addObserver(ear) }.join()
    for value in 0..<100 { thread.post(value) }
    gate.open()
    #expect(eventually { log.value.count == 100 })
    #expect(log.value == Array(0..<100))
    extendLifetime(ear)
  }
}
