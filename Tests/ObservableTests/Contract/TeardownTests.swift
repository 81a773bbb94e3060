import Foundation
import Observable
import TestSupport
import Testing

struct TeardownTests {
  @Test(arguments: Backend.available)
  func teardownDoesNotRecurseThroughDeinitsThatCancel(_ backend: Backend) {
    let (census, tokens) = (Census(), Log<ObserverToken>())
    let worker = Worker(kilobytesOfStack: 512) {
      let emitter = Emitter<Int>(backend: backend)
      for index in 0..<20_000 {
        let member = OnRelease { tokens.with { $0.dropFirst(index + 1).first }?.cancel() }
        tokens.add(emitter.subscribe(census.handler { _ in member.touch() }))
      }
    }
    worker.join()
    #expect(census.alive == 0)
  }

  /// Promise: Constant cost.
  @Test(arguments: Backend.available)
  func teardownDoesNotRecurse(_ backend: Backend) {
    let census = Census()
    let worker = Worker(kilobytesOfStack: 512) {
      let emitter = Emitter<Int>(backend: backend)
      var previous: ObserverToken?
      for _ in 0..<20_000 {
        previous = emitter.subscribe(census.handler { [previous] _ in extendLifetime(previous) })
        emitter.subscribe(census.handler()).detach()
      }
      previous = nil
      extendLifetime(emitter)
    }
    worker.join()
    #expect(census.alive == 0)
  }

  /// Promise: Constant cost.
  @Test(arguments: Flavour.storingClosures)
  func aLongChainOfSourcesIsReleasedInALoop(_ flavour: Flavour) {
    let (census, owner) = (Census(), Ear())
    Worker(kilobytesOfStack: 512) {
      var head = Source(flavour)
      for _ in 0..<3000 {
        let (next, member) = (head, census.member())
        head = Source(flavour)
        head.add(owner, keeping: OnRelease { extendLifetime((next, member)) })
      }
    }.join()
    #expect(census.alive == 0)
  }

  @Test(arguments: Backend.available, ["queue", "once", "mailbox", "key"])
  func aLongChainThroughAnythingElseIsToo(_ backend: Backend, link: String) {
    struct Key: Hashable {
      let next: any Sendable
      static func == (_: Key, _: Key) -> Bool { true }
      func hash(into _: inout Hasher) {}
    }
    let (census, queue) = (Census(), DispatchQueue(label: "idle"))
    Worker(kilobytesOfStack: 512) {
      var head = KeyedEmitter<Key, Int>(backend: backend)
      for _ in 0..<3000 {
        let next = head
        head = KeyedEmitter(backend: backend)
        let (events, handler) = (head.events(key: Key(next: 0)), census.handler { _ in extendLifetime(next) })
        switch link {
        case "queue": events.subscribe(delivery: .queue(queue), handler).detach()
        case "once": events.once(handler).detach()
        case "mailbox": events.subscribe(on: queue, handler).detach()
        default: head.subscribe(key: Key(next: next), census.handler()).detach()
        }
      }
    }.join()
    #expect(census.alive == 0)
  }

  /// Promise: Release of handlers.
  @Test(arguments: Backend.available)
  func aReleasedTokenIsSilentHoweverDeepItsRelease(_ backend: Backend) {
    let (late, sends) = (Locked(0), Locked(0))
    var head: OnRelease?
    for _ in 0..<200 {
      let (emitter, next) = (Emitter<Int>(backend: backend), head)
      let token = Locked<ObserverToken?>(
        emitter.subscribe { _ in
          next?.touch()
          late.increment()
        })
      head = OnRelease {
        token.value = nil
        emitter.send(sends.increment())
      }
    }
    head = nil
    #expect(sends.value == 200)
    #expect(late.value == 0)
  }
}
