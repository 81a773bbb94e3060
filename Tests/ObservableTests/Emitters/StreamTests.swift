import Foundation
import Observable
import TestSupport
import Testing

struct StreamTests {
  @Test(arguments: Backend.available)
  func isSubscribedWhenMadeAndBoundedByDefault(_ backend: Backend) async {
    let emitter = Emitter<Int>(backend: backend)
    let (newest, oldest) = (emitter.values(), emitter.values(bufferingPolicy: .bufferingOldest(2)))
    for value in 0..<1030 { emitter.send(value) }
    emitter.finish()
    #expect(await newest.all == Array(6..<1030))
    #expect(await oldest.all == [0, 1])
    #expect(newest.droppedCount == 6)
    #expect(oldest.droppedCount == 1028)
    #expect(await emitter.values().all == [])
  }

  @Test(arguments: Backend.available)
  func endsWhenItsSourceIsReleased(_ backend: Backend) async {
    var emitter: KeyedEmitter<Int, Int>? = KeyedEmitter(backend: backend)
    let stream = emitter!.values(key: 1)
    emitter?.send(5, key: 1)
    emitter?.send(6, key: 2)
    emitter = nil
    #expect(await stream.all == [5])
  }

  @Test(arguments: Backend.available)
  func getsTheValueWhoseCallbackFinishes(_ backend: Backend) async {
    let emitter = Emitter<Int>(backend: backend)
    emitter.subscribe { _ in emitter.finish() }.detach()
    let stream = emitter.values()
    emitter.send(1)
    #expect(await stream.all == [1])
  }

  @Test(arguments: Backend.available)
  func unregistersWhenReleased(_ backend: Backend) {
    let emitter = KeyedEmitter<Int, Int>(backend: backend)
    withExtendedLifetime(emitter.values(keys: [1, 2]).makeAsyncIterator()) { #expect(emitter.keyCount == 2) }
    #expect(emitter.keyCount == 0)
  }

  @Test(arguments: Backend.available)
  func unregistersWhenItsTaskIsCancelled(_ backend: Backend) async {
    let emitter = Emitter<Int>(backend: backend)
    let stream = emitter.values()
    let consumer = Task { await stream.all }
    consumer.cancel()
    #expect(await consumer.value == [])
    #expect(emitter.observerCount == 0)
    extendLifetime(stream)
  }

  @Test(arguments: Backend.available)
  func severalKeysMakeOneOrderedStream(_ backend: Backend) async {
    let emitter = KeyedEmitter<String, Int>(backend: backend)
    let stream = emitter.values(keys: ["a", "b", "a"])
    for (value, key) in ["b", "a", "c", "b"].enumerated() { emitter.send(value, key: key) }
    emitter.finish()
    #expect(await stream.all.map { "\($0.key)\($0.value)" } == ["b0", "a1", "b3"])
  }

  @Test(arguments: Backend.available)
  func aConsumerGetsEveryValueOfRacingSenders(_ backend: Backend) async {
    let emitter = Emitter<Int>(backend: backend)
    let stream = emitter.values(bufferingPolicy: .unbounded)
    async let values = stream.all
    onThreads(4) { thread in for index in 0..<500 { emitter.send(thread * 500 + index) } }
    emitter.finish()
    #expect(await values.sorted() == Array(0..<2000))
  }
}

extension ObserverStream {
  var all: [Element] {
    get async { await reduce(into: []) { $0.append($1) } }
  }
}
