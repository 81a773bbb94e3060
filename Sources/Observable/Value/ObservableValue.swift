/// A box that holds a value and tells its subscribers each time it is set.
///
/// ```swift
/// final class Display: Sendable {}
///
/// let volume = ObservableValue(3)
/// let display = Display()
/// volume.subscribe(display) { new, old in print(old, "to", new) }
/// volume <~ 4
/// // Prints "3 to 4"
/// ```
///
/// Any thread may use a box whose value is `Sendable`. Its changes form one chain: every subscriber sees them in that
/// order, one at a time. A writer normally delivers its change itself, before it returns. If a change is being delivered
/// already, on this thread or another, the new one is queued behind it and the write returns at once. Only a writer
/// outside any callback ever waits for delivery, and only when 1,024 changes are queued.
///
/// - `value += 1` reads and then writes, so it is not atomic. ``modify(_:)`` is.
/// - A property wrapper is a `var`, so a `Sendable` class holds its box in a `let` instead.
/// - For a two-way binding, share one box. Two boxes that copy to each other can swap values for ever.
@propertyWrapper
public final class ObservableValue<Value>: ObservableProtocol {
  private let chain: ChangeChain<Value>

  /// Makes a box with no subscribers.
  public init(_ value: Value, backend: Backend = .default) { chain = ChangeChain(value, backend: backend) }

  /// Makes a box for a wrapped property.
  public convenience init(wrappedValue: Value, backend: Backend = .default) {
    self.init(wrappedValue, backend: backend)
  }

  /// The latest value. Setting it notifies, even if the new value is equal to the old.
  ///
  /// In a callback, this may be later than the change that is being delivered.
  public var value: Value {
    get { chain.read() }
    set { chain.write(newValue) }
  }

  /// The same as ``value``.
  public var wrappedValue: Value {
    get { value }
    set { value = newValue }
  }

  /// The box itself, as `$name`.
  public var projectedValue: ObservableValue<Value> { self }

  /// Changes the value in one atomic step, and notifies.
  ///
  /// Other writers wait while `body` runs, and readers get the old value. If `body` throws, nothing changes. Touching
  /// this box inside `body` stops the program.
  @discardableResult
  public func modify<Result, Failure>(_ body: (inout Value) throws(Failure) -> Result) throws(Failure) -> Result {
    try chain.modify { value throws(Failure) in (try body(&value), true) }
  }

  /// Calls `block` with each later change, until the owner dies or is unsubscribed.
  ///
  /// - Parameters:
  ///   - owner: Held weakly. It may have any number of blocks.
  ///   - options: With ``ObservationOptions/initial``, the block first gets the current value as both arguments. That call
  ///     takes its turn in the chain, so it is made before this returns unless a change is being delivered.
  ///   - block: Runs on the thread that is delivering, which is normally the writer's.
  public func subscribe(
    _ owner: AnyObject, options: ObservationOptions = [],
    block: @escaping @Sendable (_ newValue: Value, _ oldValue: Value) -> Void
  ) {
    chain.subscribe(owner: owner, options: options, block: block)
  }

  /// As ``subscribe(_:options:block:)``, for a box that stays on the main actor, whose value need not be `Sendable`.
  @MainActor
  public func subscribeOnMain(
    _ owner: AnyObject, options: ObservationOptions = [],
    block: @escaping @MainActor (_ newValue: Value, _ oldValue: Value) -> Void
  ) {
    addOnMain(owner, options: options, block: block)
  }

  private func addOnMain(
    _ owner: AnyObject, options: ObservationOptions, block: @escaping @MainActor (Value, Value) -> Void
  ) {
    chain.subscribe(owner: owner, options: options, courier: EagerMainCourier(mayNest: false)) { new, old in
      // Either the values are `Sendable`, or the box has never left the main actor.
      let change = Unchecked((new, old))
      MainActor.assumeIsolated { block(change.value.0, change.value.1) }
    }
  }

  /// Ends all of the owner's subscriptions, and drops their changes that have not been delivered yet.
  public func unsubscribe(_ owner: AnyObject) { chain.unsubscribe(owner) }

  /// How many subscriptions are live, streams included. Counting them takes O(*n*).
  public var observerCount: Int { chain.observerCount }
}

extension ObservableValue where Value: Equatable {
  /// Sets the value and notifies, unless it is equal already. The comparison and the change are one atomic step.
  ///
  /// - Returns: Whether the value changed.
  @discardableResult
  public func setIfChanged(_ newValue: Value) -> Bool {
    chain.modify { value in
      let differs = value != newValue
      if differs { value = newValue }
      return (differs, differs)
    }
  }
}

// The chain's lock guards the value, and every block that it stores is `Sendable`.
extension ObservableValue: @unchecked Sendable where Value: Sendable {
  /// As ``subscribe(_:options:block:)``, on the main actor.
  ///
  /// The call is made at once if the change is delivered on the main actor and the block has no earlier one to finish.
  /// Otherwise it is queued, in order.
  public func subscribeOnMain(
    _ owner: AnyObject, options: ObservationOptions = [],
    block: @escaping @MainActor (_ newValue: Value, _ oldValue: Value) -> Void
  ) {
    addOnMain(owner, options: options, block: block)
  }

  /// A new stream that starts with the current value, and ends when the box is released.
  ///
  /// It keeps the newest 1,024 values that its consumer has not taken.
  public var values: ObserverStream<Value> { values(bufferingPolicy: .bufferingNewest(1024)) }

  /// As ``values``, with another buffer.
  public func values(bufferingPolicy: AsyncStream<Value>.Continuation.BufferingPolicy) -> ObserverStream<Value> {
    ObserverStream(bufferingPolicy) { inlet in
      [chain.subscribe(owner: nil, options: .initial) { new, _ in inlet.yield(new) }]
    }
  }
}

infix operator <~ : AssignmentPrecedence

/// Sets the box's value.
public func <~ <Value>(box: ObservableValue<Value>, newValue: Value) { box.value = newValue }
