// Each guess of Sources/Observable/Unavailable.swift, and what the compiler must say of it. scripts/check-examples
// builds this.
import Dispatch
import Observable

actor Display {}

func guess(_ emitter: Emitter<Int>, _ display: Display) {
  emitter.subscribe(on: display) { _, _ in }  // Does not compile: use 'events.subscribe(on:)'
  _ = emitter.subscribe(on: .main) { print($0) }  // Does not compile: use 'events.subscribe(on:)'
  _ = emitter.map { $0 + 1 }  // Does not compile: use 'events.map'
  _ = emitter.filter { $0 > 1 }  // Does not compile: use 'events.filter'
  _ = emitter.sink { print($0) }  // Does not compile: use 'subscribe'
  emitter.yield(1)  // Does not compile: use 'send'
  emitter.onNext(1)  // Does not compile: use 'send'
}

func guess(_ keyed: KeyedEmitter<String, Int>, _ display: Display) async {
  keyed.subscribe(key: "a", on: display) { _, _ in }  // Does not compile: use 'events(key:).subscribe(on:)'
  _ = keyed.subscribe { print($0) }  // Does not compile: use 'subscribe(key:)', or 'events.subscribe'
  _ = keyed.subscribe { key, value in print(key, value) }  // Does not compile: 'events.subscribe' for every key
  for await _ in keyed.values() {}  // Does not compile: use 'values(key:)', or 'events.values()'
}

func guess(_ box: ObservableValue<Int>, _ display: Display) async {
  for await _ in box.values() {}  // Does not compile: use 'values' without parentheses
  _ = box.subscribe { print($0) }  // Does not compile: use 'events.subscribe'
  _ = box.subscribe { new, old in print(new, old) }  // Does not compile: pass an owner first
  box.subscribe(display) { print($0) }  // Does not compile: the closure takes (new, old)
  box.subscribe(on: display) { _, _ in }  // Does not compile: use 'events.subscribe(on:)'
  _ = box.subscribeOnMain { print($0) }  // Does not compile: use 'events.subscribeOnMain'
  _ = box.sink { print($0) }  // Does not compile: use 'events.subscribe'
  box.send(1)  // Does not compile: set 'value'
}

func guess(_ derived: ReadOnlyValue<Int>) async {
  _ = derived.subscribe { print($0) }  // Does not compile: use 'events.subscribe'
  _ = derived.subscribeOnMain { print($0) }  // Does not compile: use 'events.subscribeOnMain'
  for await _ in derived.values() {}  // Does not compile: use 'values' without parentheses
  _ = derived.sink { print($0) }  // Does not compile: use 'events.subscribe'
}

func guess(_ dictionary: ObservableDictionary<String, Int>) async {
  _ = dictionary.subscribe { print($0) }  // Does not compile: use 'changes.subscribe'
  _ = dictionary.subscribe(key: "a") { _ in }  // Does not compile: use 'events(key:).subscribe'
  for await _ in dictionary.values(key: "a") {}  // Does not compile: 'events(key:).values()' for a stream
  _ = dictionary.values  // Does not compile: use 'snapshot.values'
  _ = dictionary.readOnly.values  // Does not compile: use 'snapshot.values'
}

func guess(_ events: Events<Int>) {
  _ = events.sink { print($0) }  // Does not compile: use 'subscribe'
  _ = events.receive(on: DispatchQueue.main)  // Does not compile: use 'subscribe(on:)' or 'subscribeOnMain'
}

final class Label { var number = 0 }

func guessOperators(_ events: Events<Int>, _ emitter: Emitter<Int>, _ box: ObservableValue<Int>) {
  _ = events.merge(with: events)  // Does not compile: use 'merged(with:)'
  _ = events.combineLatest(events)  // Does not compile: use 'latest(initial:)' on both
  _ = events.assign(to: \.number, on: Label())  // Does not compile: set the property there
  _ = events.switchToLatest()  // Does not compile: use 'mapLatest' for async work
  _ = events.debounce(for: .seconds(1), scheduler: DispatchQueue.main)  // Does not compile: use 'debounce(for:)'
  _ = events.throttle(for: .zero, scheduler: DispatchQueue.main, latest: true)  // Does not compile: 'throttle(for:)'
  _ = events.first()  // Does not compile: use 'prefix(1)' or 'once'
  _ = events.eraseToAnyPublisher()  // Does not compile: needs no erasing
  _ = events.flatMapLatest { _ in events }  // Does not compile: use 'mapLatest' for async work
  _ = events.distinctUntilChanged()  // Does not compile: use 'removeDuplicates()'
  _ = events.take(1)  // Does not compile: use 'prefix'
  _ = events.skip(1)  // Does not compile: use 'dropFirst'
  _ = events.startWith(1)  // Does not compile: use 'latest(initial:).events'
  _ = events.prepend(1)  // Does not compile: use 'latest(initial:).events'
  _ = emitter.debounce(for: .seconds(1))  // Does not compile: use 'events.debounce'
  _ = box.debounce(for: .seconds(1))  // Does not compile: use 'events.debounce'
  _ = box.combineLatest(box)  // Does not compile: use 'combined(with:)'
  _ = box.readOnly.combineLatest(box.readOnly)  // Does not compile: use 'combined(with:)'
}
