// A client that has declared the guesses of Sources/Observable/Unavailable.swift itself gets its own: in an extension of
// our type, and as a protocol's default. scripts/check-examples runs this.
import Dispatch
import Observable

actor Display {}

extension Emitter {
  @discardableResult
  func subscribe<A: Actor>(
    on actor: A, bufferingPolicy: Events<Value>.BufferingPolicy = .unbounded,
    _ handler: @escaping @Sendable (isolated A, Value) async -> Void
  ) -> ObserverToken { events.subscribe(on: actor, bufferingPolicy: bufferingPolicy, handler) }

  func map<T: Sendable>(_ transform: @escaping @Sendable (Value) -> T) -> Events<T> { events.map(transform) }

  func yield(_ value: Value) { send(value) }
}

extension ObservableValue where Value: Sendable {
  func values() -> ObserverStream<Value> { events.values() }

  func send(_ value: Value) { self.value = value }
}

protocol Publishing {
  associatedtype Output: Sendable

  var events: Events<Output> { get }

  func sink(receiveValue: @escaping @Sendable (Output) -> Void) -> ObserverToken
  func subscribe(_ handler: @escaping @Sendable (Output) -> Void) -> ObserverToken
}

extension Publishing {
  func sink(receiveValue: @escaping @Sendable (Output) -> Void) -> ObserverToken { events.subscribe(receiveValue) }

  func subscribe(_ handler: @escaping @Sendable (Output) -> Void) -> ObserverToken { events.subscribe(handler) }
}

extension KeyedEmitter: Publishing {}
extension ReadOnlyValue: Publishing {}

let (emitter, display, box) = (Emitter<Int>(), Display(), ObservableValue(1))
let doubled = emitter.map { $0 * 2 }.subscribe { print("mapped", $0) }
emitter.subscribe(on: display) { print("on the actor", $1) }
emitter.yield(1)
await emitter.drain()
// Prints "mapped 2"
// Prints "on the actor 1"

box.send(2)
let tokens = [box.readOnly.sink { print("box", $0) }, box.map { -$0 }.subscribe { print("derived", $0) }]
// Prints "box 2"
// Prints "derived -2"

// The released property is still there beside the client's method.
let (own, released) = (box.values(), box.values)
print(try await own.next(timeout: .zero) ?? 0, try await released.next(timeout: .zero) ?? 0)
// Prints "2 2"
