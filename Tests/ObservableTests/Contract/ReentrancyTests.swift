import Foundation
import Observable
import TestSupport
import Testing

struct ReentrancyTests {
  /// Promise: Nesting.
  /// Promise: One sequence.
  @Test(arguments: Flavour.all)
  func nestedNotificationsRunInTheirPromisedOrder(_ flavour: Flavour) {
    let (source, log) = (Source(flavour), Log<String>())
    let first = Ear { value in
      log.add("a\(value)")
      if value == 1 { source.send(2) }
    }
    let second = Ear { log.add("b\($0)") }
    source.add(first)
    source.add(second)
    source.send(1)
    #expect(
      log.value == (Flavour.chained.contains(flavour.family) ? ["a1", "b1", "a2", "b2"] : ["a1", "a2", "b2", "b1"]))
    extendLifetime((first, second))
  }

  /// Promise: Nesting.
  @Test(arguments: Flavour.all)
  func aThousandNotificationsNest(_ flavour: Flavour) {
    let (source, heard) = (Source(flavour), Locked(0))
    let ear = Ear { if heard.increment() < 1000 { source.send($0) } }
    source.add(ear)
    Worker { source.send(0) }.join()
    #expect(heard.value == 1000)
    extendLifetime(ear)
  }

  /// The sender's own reference is the last, so the source goes when the send returns.
  /// Promise: No lock is held.
  @Test(arguments: Flavour.all)
  func aCallbackReleasesItsObserverAndItsSource(_ flavour: Flavour) {
    let (log, source, first) = (Log<String>(), Locked<Source?>(Source(flavour)), Locked<Ear?>(nil))
    let isGone = { [weak object = source.value?.object] in object == nil }
    first.value = Ear(
      { _ in
        first.value = nil
        source.value = nil
        log.add("first")
      }, onDeinit: { _ in log.add("deinit") })
    let second = Ear { _ in log.add("second") }
    source.value?.add(first.value!)
    source.value?.add(second)
    #expect(!isGone())
    source.value?.send(1)
    #expect(log.value == ["first", "deinit", "second"])
    #expect(isGone())
    extendLifetime(second)
  }

  /// No sender holds the source here, so it goes in the middle of the callback.
  @Test(arguments: Flavour.withDelivery)
  func aQueuedCallbackReleasesTheLastReferenceToItsSource(_ flavour: Flavour) {
    let (log, source, held) = (Log<String>(), Locked<Source?>(Source(flavour)), HeldQueue())
    let isGone = { [weak object = source.value?.object] in object == nil }
    let ear = Ear { value in
      source.value = nil
      log.add("\(value) \(isGone() ? "gone" : "alive")")
    }
    source.value?.add(ear, delivery: .queue(held.queue))
    for value in 1...2 { source.value?.send(value) }
    #expect(!isGone())
    held.drain()
    #expect(log.value == ["1 gone", "2 gone"])
    extendLifetime(ear)
  }

  /// Promise: No lock is held.
  @Test(arguments: Flavour.all)
  func anObserversDeinitMayRemoveAddAndNotify(_ flavour: Flavour) {
    let (source, log) = (Source(flavour), Log<String>())
    let heir = Ear { log.add("heir \($0)") }
    let dying = Locked<Ear?>(nil)
    dying.value = Ear(
      { log.add("dying \($0)") },
      onDeinit: { ear in
        source.send(1)
        source.remove(ear)
        source.add(heir)
        source.send(2)
      })
    source.add(dying.value!)
    dying.value = nil
    #expect(log.value == ["heir 2"])
    extendLifetime(heir)
  }

  /// Promise: No lock is held.
  @Test(arguments: Flavour.storingClosures)
  func aHandlersDeinitRunsUnderNoLock(_ flavour: Flavour) {
    let (source, log) = (Source(flavour), Log<Int>())
    let (leaving, heir) = (Ear(), Ear { log.add($0) })
    let kept = Locked<OnRelease?>(
      OnRelease {
        source.add(heir)
        source.send(1)
      })
    source.add(leaving, keeping: kept.value)
    kept.value = nil
    source.remove(leaving)
    #expect(log.value == [1])
    extendLifetime(heir)
  }

  /// Promise: No lock is held.
  @Test(arguments: Backend.available)
  func aKeysDeinitRunsUnderNoLock(_ backend: Backend) {
    struct Key: Hashable {
      var member: OnRelease?
      static func == (_: Key, _: Key) -> Bool { true }
      func hash(into _: inout Hasher) {}
    }
    let (source, ear, counts) = (KeyedObservableThreadSafeClass(backend: backend), Ear(), Log<Int>())
    source.addKeyedObserver(key: Key(member: OnRelease { counts.add(source.keyCount) }), ear)
    #expect(counts.value == [])
    source.removeKeyedObserver(key: Key(), ear)
    #expect(counts.value == [0])
  }

  /// Promise: No lock is held.
  @Test(arguments: Flavour.concurrent)
  func aBlockedCallbackStopsNoOtherThread(_ flavour: Flavour) {
    let (source, log, gate) = (Source(flavour), Log<Int>(), Gate())
    let (blocker, last) = (Ear { if $0 == 1 { gate.pass() } }, Ear { log.add($0) })
    let between = (0..<100).map { _ in Ear { log.add(-$0) } }
    for ear in [blocker] + between + [last] { source.add(ear) }
    let sender = Worker { source.send(1) }
    gate.waitForArrival()
    // The blocked walk must still be able to read its version of the list once many have replaced it.
    for ear in [blocker] + between { source.remove(ear) }
    for _ in 0..<5000 {
      source.add(between[0])
      source.remove(between[0])
    }
    source.send(2)
    gate.open()
    sender.join()
    #expect(log.value == [2, 1])
    extendLifetime(last)
  }
}
