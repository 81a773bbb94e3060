import Foundation
import Observable
import TestSupport
import Testing

struct QuickTests {
  private final class DictionaryReporter: QuickObserver {
    typealias Item = Int
    var observers = [UUID: Report]()
  }

  private struct Repository: QuickObservable {
    let observer: AnyObserver<Int>
    var latest: Int?

    func update(_ report: (ReportResult<Int>) -> Void) {
      if let latest { report(.success(latest)) }
    }
  }

  /// Each backend's table, and `nil` for the dictionary.
  private static let storages: [Backend?] = Backend.available + [nil]

  private func make(_ storage: Backend?) -> AnyObserver<Int> {
    storage.map { AnyObserver(Reporter(backend: $0)) } ?? AnyObserver(DictionaryReporter())
  }

  @Test(arguments: storages)
  func anErrorEndsOnlyOneTimeObservers(_ storage: Backend?) {
    let (source, repeating, once, owner) = (make(storage), Log<Int?>(), Log<Int?>(), Ear())
    source.set(observer: owner) { repeating.add(try? $1.get()) }
    source.set { once.add(try? $0.get()) }
    source.report(error: CancellationError())
    source.report(1)
    #expect(repeating.value == [nil, 1])
    #expect(once.value == [nil])
    extendLifetime(owner)
  }

  /// Promise: One-time observers.
  @Test(arguments: storages)
  func oneTimeObserversFireOnceThoughTheyReportAndSet(_ storage: Backend?) {
    let (source, calls, late) = (make(storage), Locked(0), Log<Int>())
    for _ in 0..<3 {
      source.set { _ in
        guard calls.increment() == 1 else { return }
        source.report(2)
        source.set { late.add(try! $0.get()) }
      }
    }
    source.report(1)
    source.report(3)
    #expect(calls.value == 3)
    #expect(late.value == [3])
  }

  @Test(arguments: storages)
  func aDeadObserversClosureIsDropped(_ storage: Backend?) {
    let (source, census) = (make(storage), Census())
    source.set(observer: Ear()) { [member = census.member()] _, _ in Issue.record("Called with \(member)") }
    source.report(1)
    #expect(census.alive == 0)
    extendLifetime(source)
  }

  @Test(arguments: storages)
  func aNewcomerAloneCatchesUp(_ storage: Backend?) {
    let (log, owner) = (Log<String>(), Ear())
    var repository = Repository(observer: make(storage))
    repository.add(observer: owner) { log.add("early \(try! $1.get())") }
    repository.add { log.add("waiting \(try! $0.get())") }
    repository.latest = 5
    repository.add(observer: owner) { log.add("late \(try! $1.get())") }
    repository.add { log.add("used up \(try! $0.get())") }
    #expect(log.value == ["late 5", "used up 5"])
    log.value = []
    repository.observer.report(6)
    #expect(log.value.sorted() == ["early 6", "late 6", "waiting 6"])
    extendLifetime(owner)
  }

  @Test(arguments: storages)
  func catchingUpMayComeLater(_ storage: Backend?) {
    struct Slow: OneTimeObservable {
      let observer: AnyObserver<Int>
      let pending = Log<(ReportResult<Int>) -> Void>()

      func update(_ report: @escaping (ReportResult<Int>) -> Void) { pending.add(report) }
    }
    let (slow, log) = (Slow(observer: make(storage)), Log<Int>())
    slow.add { log.add(try! $0.get()) }
    for report in slow.pending.value + slow.pending.value { report(.success(1)) }
    #expect(log.value == [1])
    extendLifetime(slow)
  }

  @Test(arguments: Backend.available)
  func aWrapperSharesItsBasesObservers(_ backend: Backend) {
    struct Alarm: OneTimeObservable { let observer: AnyObserver<Int> }
    struct Feed: RepeatObservable { let observer: AnyObserver<Int> }
    let (base, log, owner) = (Reporter(backend: backend), Log<Int>(), Ear())
    Alarm(observer: AnyObserver(base)).add { log.add(try! $0.get()) }
    Feed(observer: AnyObserver(base)).add(observer: owner) { log.add(try! -$1.get()) }
    base.report(1)
    base.observers.removeAll()
    base.report(2)
    #expect(log.value == [1, -1])
    #expect(base.observers.isEmpty)
    extendLifetime(owner)
  }
}
