import Foundation
import Observable
import TestSupport
import Testing

struct KeyTests {
  private enum Colour: Int { case red = 1 }
  private struct Pair: Hashable { var first, second: Int }
  private class Base: Hashable {
    static func == (_: Base, _: Base) -> Bool { true }
    func hash(into _: inout Hasher) {}
  }
  private final class Derived: Base {}

  private static func zoo() -> [any Hashable] {
    let uuid = UUID()
    var onHeap = "a"
    onHeap.reserveCapacity(100)
    let long = String(repeating: "long", count: 9)
    let numbers: [any Hashable] = [
      0, 1, -1, Int.min, Int.max, UInt8(1), Int8(-1), Int16(1), UInt16(1), Int32(1), UInt32(1), Int64(1), UInt(1),
      UInt64(1), UInt64.max, UInt.max, UInt64(1) << 63, Double(UInt64(1) << 63), Int128(1), 1.0, -0.0, 0.5, Float(1),
      Float(0.5), Double.nan, Double.infinity, Double(Int.min), CGFloat(1), Decimal(1), true, NSNumber(value: 1),
      NSNumber(value: 0.5), NSNumber(value: true),
    ]
    let texts: [any Hashable] = [
      "", "a", onHeap, "1", "a\0", Substring("a"), Character("a"), NSString(string: "a"), "K", "\u{212A}", ";",
      "\u{37E}", "caf\u{e9}", "cafe\u{301}", "fifteen-chars-K", "fifteen-chars-\u{212A}", "sixteen-chars--K",
      "sixteen-chars--\u{212A}", long, NSString(string: long), long + "K", long + "\u{212A}", long + "\u{e9}",
      long + "e\u{301}",
      Notification.Name("a"), Notification.Name(long + "K"), Notification.Name(long + "\u{212A}"),
    ]
    let others: [any Hashable] = [
      Colour.red, Pair(first: 1, second: 2), [1], [UInt8(1)], Set([1]), ["a": 1], Base(), Derived(), ClashingKey(1),
      ClashingKey(2), Optional(1), Optional("a"), Int?.none, Optional(Colour.red), Date(timeIntervalSince1970: 1),
      NSDate(timeIntervalSince1970: 1), \Pair.first, uuid, UUID(), Optional(uuid), NSUUID(uuidString: uuid.uuidString)!,
    ]
    return numbers + texts + others
  }

  /// Each key is added and notified with its own static type, and wrapped in `AnyHashable`.
  /// Promise: Keys.
  @Test(arguments: Backend.available, [false, true])
  func keysMatchExactlyAsAnyHashableDoes(_ backend: Backend, addingErased: Bool) {
    func erase(_ key: some Hashable) -> AnyHashable { AnyHashable(key) }
    let zoo = Self.zoo()
    for added in zoo {
      let (source, log) = (KeyedObservableClass(backend: backend), Log<Int>())
      let ear = Ear { log.add($0) }
      if addingErased {
        source.addKeyedObserver(key: erase(added), ear)
      } else {
        source.addKeyedObserver(key: added, ear)
      }
      for (index, key) in zoo.enumerated() {
        source.post(index, key: key)
        source.post(index, key: erase(key))
      }
      // On Linux an NSNumber claims to equal an Int that has another hash, and no dictionary would find that.
      let (wanted, erased) = (erase(added), zoo.map { erase($0) })
      let matches = zoo.indices.filter { wanted == erased[$0] && wanted.hashValue == erased[$0].hashValue }
      #expect(log.value == matches.flatMap { [$0, $0] }, "\(added) of \(type(of: added))")
      extendLifetime(ear)
    }
  }

  @Test(arguments: Backend.available)
  func aKeyThatEqualsNothingStillGoesWithItsObserver(_ backend: Backend) {
    let (source, ear) = (KeyedObservableClass(backend: backend), Ear())
    source.addKeyedObserver(keys: [Double.nan, .nan], ear)
    #expect(source.keyCount == 2)
    source.removeObserverFromAllKeys(ear)
    #expect(source.keyCount == 0)
  }

  /// Promise: Constant cost.
  @Test(arguments: Backend.available)
  func theTableGrowsAndShrinksWithoutLosingAKey(_ backend: Backend) {
    let (source, log) = (KeyedObservableClass(backend: backend), Log<Int>())
    let ear = Ear { log.add($0) }
    let keys = Array(-3000..<3000)
    source.addKeyedObserver(keys: keys, ear)
    source.removeKeyedObserver(keys: keys.filter { $0 % 100 != 0 }, ear)
    for key in keys { source.post(key, key: key) }
    #expect(log.value == keys.filter { $0 % 100 == 0 })
    #expect(source.keyCount == 60)
    extendLifetime(ear)
  }

  #if CK_BACKEND
    /// The search for a clashing key pauses on another key, which is then removed with its neighbours.
    /// Promise: Keys.
    @Test func aSearchSurvivesTheRemovalOfTheKeyThatItIsComparing() {
      let (source, log, gate, comparisons) = (KeyedObservableThreadSafeClass(), Log<Int>(), Gate(), Locked(0))
      let ear = Ear { log.add($0) }
      source.addKeyedObserver(keys: (0..<5).map { ClashingKey($0) }, ear)
      let sender = Worker { source.post(1, key: ClashingKey(1) { if comparisons.increment() == 2 { gate.pass() } }) }
      gate.waitForArrival()
      source.removeKeyedObserver(keys: [4, 3, 0].map { ClashingKey($0) }, ear)
      let witness = Census()
      source.addKeyedObserver(key: ClashingKey(9, census: witness), ear)
      source.removeKeyedObserver(key: ClashingKey(9), ear)
      #expect(eventually { witness.alive == 0 })
      gate.open()
      sender.join()
      #expect(log.value == [1])
      extendLifetime(ear)
    }
  #endif
}
