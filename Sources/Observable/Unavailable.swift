// Likely wrong guesses, so that the compiler names the right spelling. `Tests/Guesses` tries each.
//
// A client may have declared any of these itself. A call then prefers the client's, since it is available, but a
// conformance would prefer ours to a protocol's default, and fail. So each has a spare parameter, which gives it a name
// that no protocol requires. A property cannot have one, so none is declared.
import Dispatch

extension Emitter {
  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events.subscribe(on:)'")
  public func subscribe<A: Actor>(
    on _: A, bufferingPolicy _: Events<Value>.BufferingPolicy? = nil,
    _: @Sendable (isolated A, Value) async -> Void, _: Void = ()
  ) -> ObserverToken { fatalError() }

  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events.subscribe(on:)'")
  public func subscribe(
    on _: DispatchQueue, bufferingPolicy _: Events<Value>.BufferingPolicy? = nil, _: @Sendable (Value) -> Void,
    _: Void = ()
  ) -> ObserverToken { fatalError() }

  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events.map'")
  public func map<T: Sendable>(_: @Sendable (Value) -> T, _: Void = ()) -> Events<T> { fatalError() }

  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events.filter'")
  public func filter(_: @Sendable (Value) -> Bool, _: Void = ()) -> Events<Value> { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "use 'subscribe'")
  public func sink(receiveValue _: @Sendable (Value) -> Void, _: Void = ()) -> ObserverToken { fatalError() }

  /// `AsyncStream`'s name.
  @available(*, unavailable, message: "use 'send'")
  public func yield(_: Value, _: Void = ()) {}

  /// RxSwift's name.
  @available(*, unavailable, message: "use 'send'")
  public func onNext(_: Value, _: Void = ()) {}

  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events.debounce'")
  public func debounce(for _: Duration, _: Void = ()) -> Events<Value> { fatalError() }
}

extension KeyedEmitter {
  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events(key:).subscribe(on:)'")
  public func subscribe<A: Actor>(
    key _: Key, on _: A, _: @Sendable (isolated A, Value) async -> Void, _: Void = ()
  ) -> ObserverToken { fatalError() }

  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'subscribe(key:)', or 'events.subscribe' for every key")
  public func subscribe(_: @Sendable ((key: Key, value: Value)) -> Void, _: Void = ()) -> ObserverToken { fatalError() }

  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'values(key:)', or 'events.values()' for every key")
  public func values(_: Void = ()) -> ObserverStream<(key: Key, value: Value)> { fatalError() }
}

extension ObservableValue where Value: Sendable {
  /// The emitters' spelling.
  @available(*, unavailable, message: "use 'values' without parentheses, or 'events.values()'")
  public func values(_: Void = ()) -> ObserverStream<Value> { fatalError() }

  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events.subscribe'")
  public func subscribe(_: @Sendable (Value) -> Void, _: Void = ()) -> ObserverToken { fatalError() }

  /// The box's own form, without its owner.
  @available(*, unavailable, message: "pass an owner first, or use 'events.subscribe' for the new value alone")
  public func subscribe(_: @Sendable (Value, Value) -> Void, _: Void = ()) -> ObserverToken { fatalError() }

  /// The box's own form, without the old value.
  @available(*, unavailable, message: "the closure takes (new, old); 'events.subscribe(owner)' gives (owner, value)")
  public func subscribe(_: AnyObject, _: @Sendable (Value) -> Void, _: Void = ()) {}

  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events.subscribe(on:)'")
  public func subscribe<A: Actor>(
    on _: A, _: @Sendable (isolated A, Value) async -> Void, _: Void = ()
  ) -> ObserverToken { fatalError() }

  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events.subscribeOnMain'")
  public func subscribeOnMain(_: @MainActor (Value) -> Void, _: Void = ()) -> ObserverToken { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "use 'events.subscribe'")
  public func sink(receiveValue _: @Sendable (Value) -> Void, _: Void = ()) -> ObserverToken { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "set 'value'")
  public func send(_: Value, _: Void = ()) {}

  /// Combine's name.
  @available(*, unavailable, message: "use 'combined(with:)' or 'ReadOnlyValue.computed'")
  public func combineLatest<Other: Sendable>(_: ObservableValue<Other>, _: Void = ()) -> ReadOnlyValue<(Value, Other)> {
    fatalError()
  }

  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events.debounce'")
  public func debounce(for _: Duration, _: Void = ()) -> Events<Value> { fatalError() }
}

extension ReadOnlyValue {
  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events.subscribe'")
  public func subscribe(_: @Sendable (Value) -> Void, _: Void = ()) -> ObserverToken { fatalError() }

  /// Only `Events` has this.
  @available(*, unavailable, message: "use 'events.subscribeOnMain'")
  public func subscribeOnMain(_: @MainActor (Value) -> Void, _: Void = ()) -> ObserverToken { fatalError() }

  /// The emitters' spelling.
  @available(*, unavailable, message: "use 'values' without parentheses, or 'events.values()'")
  public func values(_: Void = ()) -> ObserverStream<Value> { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "use 'events.subscribe'")
  public func sink(receiveValue _: @Sendable (Value) -> Void, _: Void = ()) -> ObserverToken { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "use 'combined(with:)' or 'ReadOnlyValue.computed'")
  public func combineLatest<Other>(_: ReadOnlyValue<Other>, _: Void = ()) -> ReadOnlyValue<(Value, Other)> {
    fatalError()
  }
}

extension ObservableDictionary {
  /// The emitters' spelling.
  @available(*, unavailable, message: "use 'changes.subscribe'")
  public func subscribe(_: @Sendable (DictionaryChanges<Key, Value>) -> Void, _: Void = ()) -> ObserverToken {
    fatalError()
  }

  /// The emitters' spelling.
  @available(*, unavailable, message: "use 'events(key:).subscribe'")
  public func subscribe(key _: Key, _: @Sendable (Value?) -> Void, _: Void = ()) -> ObserverToken { fatalError() }

  /// `Dictionary`'s property, and the emitters' method.
  @available(*, unavailable, message: "use 'snapshot.values', or 'events(key:).values()' for a stream")
  public func values(key _: Key, _: Void = ()) -> ObserverStream<Value?> { fatalError() }
}

extension ReadOnlyDictionary {
  /// `Dictionary`'s property, and the emitters' method.
  @available(*, unavailable, message: "use 'snapshot.values', or 'events(key:).values()' for a stream")
  public func values(key _: Key, _: Void = ()) -> ObserverStream<Value?> { fatalError() }
}

extension Events {
  /// Combine's name.
  @available(*, unavailable, message: "use 'subscribe'")
  public func sink(receiveValue _: @Sendable (Value) -> Void, _: Void = ()) -> ObserverToken { fatalError() }

  /// Combine's way to choose a queue.
  @available(*, unavailable, message: "use 'subscribe(on:)' or 'subscribeOnMain'")
  public func receive(on _: DispatchQueue, _: Void = ()) -> Events<Value> { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "use 'merged(with:)'")
  public func merge(with _: Events, _: Void = ()) -> Events { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "use 'latest(initial:)' on both, and then 'combined(with:)'")
  public func combineLatest<Other>(_: Events<Other>, _: Void = ()) -> Events<(Value, Other)> { fatalError() }

  /// Combine's name.
  @available(
    *, unavailable,
    message: "use 'subscribe(owner) { owner, value in }' or 'subscribeOnMain', and set the property there"
  )
  public func assign<Root>(to _: ReferenceWritableKeyPath<Root, Value>, on _: Root, _: Void = ()) -> ObserverToken {
    fatalError()
  }

  /// Combine's name.
  @available(*, unavailable, message: "use 'mapLatest' for async work, or 'flatMap' on a derived value")
  public func switchToLatest(_: Void = ()) -> Events { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "use 'debounce(for:)', and choose a queue with 'subscribe(on:)'")
  public func debounce(for _: Duration, scheduler _: Any, _: Void = ()) -> Events { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "use 'throttle(for:)', and choose a queue with 'subscribe(on:)'")
  public func throttle(for _: Duration, scheduler _: Any, latest _: Bool, _: Void = ()) -> Events { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "use 'prefix(1)' or 'once'")
  public func first(_: Void = ()) -> Events { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "'Events' needs no erasing")
  public func eraseToAnyPublisher(_: Void = ()) -> Events { fatalError() }

  /// RxSwift's name.
  @available(*, unavailable, message: "use 'mapLatest' for async work, or 'flatMap' on a derived value")
  public func flatMapLatest<T>(_: @Sendable (Value) -> T, _: Void = ()) -> Events<T> where T: Sendable { fatalError() }

  /// RxSwift's name.
  @available(*, unavailable, message: "use 'removeDuplicates()'")
  public func distinctUntilChanged(_: Void = ()) -> Events { fatalError() }

  /// RxSwift's name.
  @available(*, unavailable, message: "use 'prefix'")
  public func take(_: Int, _: Void = ()) -> Events { fatalError() }

  /// RxSwift's name.
  @available(*, unavailable, message: "use 'dropFirst'")
  public func skip(_: Int, _: Void = ()) -> Events { fatalError() }

  /// RxSwift's name.
  @available(*, unavailable, message: "use 'latest(initial:).events'")
  public func startWith(_: Value, _: Void = ()) -> Events { fatalError() }

  /// Combine's name.
  @available(*, unavailable, message: "use 'latest(initial:).events'")
  public func prepend(_: Value, _: Void = ()) -> Events { fatalError() }
}
