import Foundation
import Observable
import TestSupport
import Testing

private protocol Named { var name: String { get } }
private protocol Counted: AnyObject { var count: Int { get } }
private protocol Holding<Item> { associatedtype Item }
private protocol Screen: AnyObject { func draw() }
private protocol Gauge<Level>: AnyObject {
  associatedtype Level
  func show(_ level: Level)
}

private class Animal: Named { var name: String { "animal" } }
private final class Dog: Animal, Counted {
  let count = 4
  override var name: String { "dog" }
}
private final class Crate<Item>: Holding {}
extension Crate: Named where Item == Int { var name: String { "crate" } }
private final class Failure: Error {}
private final class Legacy: NSObject, Counted { let count = 1 }
private actor Bank: Named { nonisolated var name: String { "bank" } }
private struct Label: Named { let name: String }

@MainActor
private class View: @MainActor Screen {
  var draws = 0
  func draw() {
    dispatchPrecondition(condition: .onQueue(.main))
    draws += 1
  }
}

@MainActor
private final class Needle: @MainActor Gauge {
  var levels: [Int] = []
  func show(_ level: Int) { levels.append(level) }
}

/// What is learnt about a class lasts, so each order of learning needs its own.
private final class FirstOnMain: View {}
private final class FirstElsewhere: View {}

struct CastTests {
  /// Promise: Casts.
  @Test(arguments: Backend.available)
  func anObserverIsCalledExactlyWhenTheCastSucceeds(_ backend: Backend) {
    let source = ObservableClass(backend: backend)
    let observers: [AnyObject] = [
      Animal(), Dog(), Dog(), Crate<Int>(), Crate<String>(), Failure(), Legacy(), Bank(), NSString(string: "a"),
      NSString(string: "b"), NSNumber(value: 123_456_789), NSNumber(value: 1.5), Label(name: "x") as AnyObject,
      Label(name: "y") as AnyObject, NSRange(location: 0, length: 0) as AnyObject,
    ]
    source.addObserver(observers)
    func check<Target>(_: Target.Type, _ describe: @escaping (Target) -> String = { "\($0)" }) {
      let expected = observers.compactMap { $0 as? Target }.map(describe)
      for _ in 0..<3 {
        var seen: [String] = []
        source.withObservers { (target: Target) in seen.append(describe(target)) }
        #expect(seen == expected, "\(Target.self)")
      }
    }
    check((any Named).self) { $0.name }
    check((any Counted).self) { "\($0.count) \(ObjectIdentifier($0))" }
    check((any Named & Counted).self) { "\($0.name) \($0.count)" }
    check((any Animal & Counted).self) { "\($0.name) \($0.count)" }
    check(Animal.self) { "\($0.name) \(ObjectIdentifier($0))" }
    check((any Named)?.self) { $0?.name ?? "none" }
    check((any Holding<Int>).self)
    check((any Error).self)
    check((any Actor).self)
    check(AnyObject.self) { "\(ObjectIdentifier($0))" }
    check(Any.self)
    check(AnyHashable.self)
    check(NSObject.self)
    check(String.self)
    check(Int.self)
    check(Label.self)
  }

  // Apple's older runtimes let the conformance through on any thread.
  /// Promise: Casts.
  @available(macOS 26, iOS 26, tvOS 26, watchOS 26, visionOS 26, *)
  @MainActor @Test(arguments: Backend.available, [false, true])
  func aMainActorConformanceIsCalledThere(_ backend: Backend, firstOnMain: Bool) async {
    let (source, routed) = (ObservableThreadSafeClass(backend: backend), View())
    let immediate = firstOnMain ? FirstOnMain() : FirstElsewhere()
    source.addObserver(immediate)
    source.addObserver(routed, delivery: .mainActor)
    @Sendable nonisolated func draw(_ source: ObservableThreadSafeClass) {
      source.withObservers { (screen: any Screen) in screen.draw() }
    }
    let shared = Locked(source)
    for _ in 0..<2 {
      if firstOnMain { draw(source) }
      onThreads(1) { @Sendable _ in draw(shared.value) }
      if !firstOnMain { draw(source) }
    }
    await mainActorCatchesUp()
    #expect(immediate.draws == 4)
    #expect(routed.draws == 4)
  }

  @available(macOS 26, iOS 26, tvOS 26, watchOS 26, visionOS 26, *)
  @MainActor @Test(arguments: Backend.available)
  func callsThatWaitForTheMainActorKeepTheirOrderAndGoWithTheirObserver(_ backend: Backend) async {
    let source = Locked<KeyedObservableThreadSafeClass?>(KeyedObservableThreadSafeClass(backend: backend))
    let (needle, queued, removed, queue) = (Needle(), Needle(), Needle(), DispatchQueue(label: "elsewhere"))
    source.value!.addKeyedObserver(keys: [1, 2], [needle, removed])
    source.value!.addKeyedObserver(key: 1, queued, delivery: .queue(queue))
    @Sendable nonisolated func show(_ level: Int, key: Int) {
      source.value!.withKeyedObservers(key: key) { (_, gauge: any Gauge<Int>) in gauge.show(level) }
    }
    show(0, key: 2)
    #expect(needle.levels == [0])
    onThreads(1) { @Sendable _ in show(1, key: 1) }
    show(2, key: 2)
    source.value!.removeObserverFromAllKeys(removed)
    source.value = nil
    await offThePool { queue.sync {} }
    await mainActorCatchesUp()
    #expect([needle.levels, queued.levels, removed.levels] == [[0, 1, 2], [1], [0]])
  }

  @available(macOS 26, iOS 26, tvOS 26, watchOS 26, visionOS 26, *)
  @MainActor @Test(arguments: Backend.available)
  func nothingElseIsSentToTheMainActor(_ backend: Backend) async {
    let (plain, shared) = (
      Locked(ObservableClass(backend: backend)), Locked(ObservableThreadSafeClass(backend: backend))
    )
    let (view, stranger, census) = (View(), Dog(), Census())
    plain.value.addObserver(view)
    shared.value.addObserver(stranger)
    onThreads(1) { @Sendable _ in
      for source in [plain.value, shared.value] as [any Observable] {
        source.withObservers { [member = census.member()] (_: any Screen) in member.touch() }
      }
    }
    #expect(census.alive == 0)
    extendLifetime((view, stranger))
  }
}
