import Foundation
import Observable
import Testing

// This module's default isolation is the main actor.

protocol Bell: AnyObject { func ring() }

final class Plain: ObservableClass {}
final class Safe: ObservableThreadSafeClass {}
final class Background: ObservableThread {}
final class KeyedPlain: KeyedObservableClass {}
final class KeyedSafe: KeyedObservableThreadSafeClass {}
final class KeyedBackground: KeyedObservableThread {}

enum Room { case hall }

final class Screen: Bell, Observer {
  var events: [String] = []

  func ring() { events.append("ring") }
  func notify(with notification: any SubjectNotification) { events.append("subject") }
}

final class Memo: SubjectNotification { let data: Any? = nil }

final class Scores: QuickObserver {
  typealias Item = Int
  var observers = ReportTable<Int>()
}

final class Board: QuickObservable { let observer = AnyObserver(Scores()) }

final class Song: KeyValueObservable {
  let observationStore = ObservationStore<Song>()
  @KeyValueObserved var plays = 0
  @ObservableValue var title = "intro"
}

// What crosses threads is not isolated.
nonisolated struct Quote: Equatable { var price: Int }

actor Ledger {
  var total = 0
}

struct MainActorClientTests {
  @Test func subclassesTheSixClasses() async {
    let screen = Screen()
    let keyed: [any KeyedObservable] = [KeyedPlain(), KeyedSafe(), KeyedBackground()]
    for source in [Plain(), Safe(), Background()] as [any Observable] {
      source.addObserver(screen)
      source.withObservers { (bell: any Bell) in bell.ring() }
    }
    for source in keyed {
      source.addKeyedObserver(key: Room.hall, screen)
      source.withKeyedObservers(key: Room.hall) { (_, bell: any Bell) in bell.ring() }
    }
    await Task {}.value
    #expect(screen.events.count == 6)
  }

  @Test func usesEachFamily() {
    let (screen, emitter, subject, board, song) = (Screen(), Emitter<Int>(), Subject(), Board(), Song())
    emitter.subscribeOnMain(screen) { screen, _ in screen.events.append("emitter") }
    song.$title.subscribeOnMain(screen) { _, _ in screen.events.append("value") }
    subject += screen
    board.add(observer: screen) { screen, _ in screen.events.append("quick") }
    song.addObserver(screen, keyPath: \.plays) { screen, _ in screen.events.append("key path") }
    emitter.send(1)
    song.title = "verse"
    subject ~> Memo()
    board.observer.report(1)
    song.plays += 1
    #expect(screen.events == ["emitter", "value", "subject", "quick", "key path"])
    #expect(subject[0] === screen)
  }

  @Test func usesEventsMailboxesAndDerivedValues() async throws {
    let (screen, ledger, quotes, song) = (Screen(), Ledger(), KeyedEmitter<String, Quote>(), Song())
    let prices = quotes.events(key: "tea").map(\.price).filter { $0 > 0 }.removeDuplicates()
    var tokens: Set<ObserverToken> = []
    quotes.demand.subscribeOnMain(screen) { screen, change in screen.events.append("demand \(change.isObserved)") }
    prices.subscribe(on: ledger) { ledger, price in ledger.total += price }
    prices.subscribeOnMain(bufferingPolicy: .unbounded) { screen.events.append("price \($0)") }.store(in: &tokens)
    prices.subscribeOnMain(screen, bufferingPolicy: .unbounded) { _, _ in await Task.yield() }
    prices.subscribe(on: .global()) { _ in }.store(in: &tokens)
    song.$title.map(\.count).combined(with: song.$title) { "\($1) \($0)" }.events.subscribeOnMain(screen) {
      $0.events.append($1)
    }
    let stream = quotes.events.values(latestBy: { $0.key })
    await quotes.sendWithBackpressure(Quote(price: 3), key: "tea")
    #expect(try await stream.next(timeout: .seconds(1))?.value == Quote(price: 3))
    await quotes.finishAndWait()
    await Task {}.value
    #expect(screen.events.sorted() == ["demand false", "demand true", "intro 5", "price 3"])
    #expect(await ledger.total == 3)
    extendLifetime(tokens)
  }

  @Test func usesADictionaryAndAGraph() async throws {
    let (screen, quotes, symbol) = (Screen(), ObservableDictionary(["tea": Quote(price: 1)]), ObservableValue("tea"))
    let price = symbol.flatMap { quotes.value(for: $0) }.map { $0?.price ?? 0 }.removeDuplicates()
    ReadOnlyValue.combining([price, price]).events.subscribeOnMain(screen) { $0.events.append("prices \($1)") }
    quotes.demand.subscribeOnMain(screen) { $0.events.append("demand \($1.isObserved)") }
    quotes.readOnly.changes(keys: ["jam"]).subscribeOnMain(screen) { $0.events.append("jam \($1.count)") }
    let (merged, stream) = (quotes.mergedChanges(), quotes.events(key: "tea").ignoringBackpressure().values())
    quotes.modify { editor in
      editor["tea", default: Quote(price: 0)].price += screen.events.count
      screen.events = []
    }
    #expect(await quotes.drain())
    #expect(screen.events == ["prices [5, 5]"] && price.tracked == 5)
    await quotes.finishAndWait()
    var copy: [String: Quote] = [:]
    for await changes in merged { changes.apply(to: &copy) }
    for await batch in stream.batches(upTo: 9) { #expect(batch.map { $0?.price } == [1, 5]) }
    #expect(copy == quotes.snapshot)
  }
}
