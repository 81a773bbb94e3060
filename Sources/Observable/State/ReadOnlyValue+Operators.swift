extension ReadOnlyValue {
  /// A value that is always this one, transformed.
  @inlinable
  public func map<T: Sendable>(_ transform: @escaping @Sendable (Value) -> T) -> ReadOnlyValue<T> {
    let formula = Formula([formula]) { inputs, _ in
      let input = ValueCell<Value>.borrow(inputs[0])
      return ValueCell<T> { ValueCell.store(transform(input.result()), in: $0) }
    }
    guard let (read, length) = shortcut, length < 16 else { return ReadOnlyValue<T>(formula, sources: sources) }
    return ReadOnlyValue<T>(formula, sources: sources, shortcut: ({ transform(read()) }, length + 1))
  }

  /// A value that is always made of this one and another. A box behind both still gives one call for one change.
  @inlinable
  public func combined<Other: Sendable, T: Sendable>(
    with other: ReadOnlyValue<Other>, _ transform: @escaping @Sendable (Value, Other) -> T
  ) -> ReadOnlyValue<T> {
    let formula = Formula([formula, other.formula]) { inputs, _ in
      let (first, second) = (ValueCell<Value>.borrow(inputs[0]), ValueCell<Other>.borrow(inputs[1]))
      return ValueCell<T> { ValueCell.store(transform(first.result(), second.result()), in: $0) }
    }
    return ReadOnlyValue<T>(formula, sources: sources === other.sources ? sources : Sources([sources, other.sources]))
  }

  /// A value that is always the array of these values. With none, it is empty, and its subscriptions end at once.
  @inlinable
  public static func combining<Element>(_ values: [ReadOnlyValue<Element>]) -> ReadOnlyValue<[Element]>
  where Value == [Element] {
    let formula = Formula(values.map { $0.formula }) { inputs, _ in
      let inputs = inputs.map(ValueCell<Element>.borrow)
      return ValueCell<Value> { ValueCell.store(inputs.map { $0.result() }, in: $0) }
    }
    return ReadOnlyValue(formula, sources: Sources(values.map { $0.sources }))
  }

  /// The same value, but a result that `areEqual` finds equal to the one that it has is no change: no transform after it
  /// runs, no subscriber is called, and ``tracked`` wakes nobody.
  ///
  /// - Parameter areEqual: Gets the last result that counted, and then the new one.
  public func removeDuplicates(by areEqual: @escaping @Sendable (Value, Value) -> Bool) -> ReadOnlyValue<Value> {
    let formula = Formula([formula]) { inputs, _ in
      let input = ValueCell<Value>.borrow(inputs[0])
      return ValueCell<Value> { cell in
        if let last = cell.with(ValueCell<Value>.borrow).with({ $0.value }), areEqual(last, input.result()) {
          return false
        }
        return ValueCell.store(input.result(), in: cell)
      }
    }
    return ReadOnlyValue(formula, sources: sources)
  }

  /// A value that follows the one that `transform` last returned, and lets go of the one before: the title of the selected
  /// document, for instance.
  ///
  /// A value that comes to depend on itself stops the program with a message that names a cycle.
  public func flatMap<T: Sendable>(_ transform: @escaping @Sendable (Value) -> ReadOnlyValue<T>) -> ReadOnlyValue<T> {
    let chooser = Guarded<(@Sendable (Value) -> ReadOnlyValue<T>)?>(transform)
    let formula = Formula([map { chooser.withLock { $0! }($0) }.formula]) { inputs, _ in
      Follower<T>(choice: inputs[0]) { _ = chooser.withLock { $0.take() } }
    }
    return ReadOnlyValue<T>(formula, sources: sources)
  }
}

extension ReadOnlyValue where Value: Equatable {
  /// As ``removeDuplicates(by:)`` with `==`.
  public func removeDuplicates() -> ReadOnlyValue<Value> { removeDuplicates { $0 == $1 } }
}

/// The cell of a `flatMap`. Its first input is the value to follow, and its second is that value's cell.
private final class Follower<Value: Sendable>: ValueCell<Value>, @unchecked Sendable {
  private let choice: Borrowed<ValueCell<ReadOnlyValue<Value>>>

  private let releaseTransform: () -> Void

  init(choice: Cell, releaseTransform: @escaping () -> Void) {
    (self.choice, self.releaseTransform) = (ValueCell.borrow(choice), releaseTransform)
    super.init { cell in
      ValueCell.store(cell.with { $0.inputs[1].cell }.with(ValueCell.borrow).result() as Value, in: cell)
    }
    kind = .follower
  }

  override var wantedInput: Formula? { choice.with { $0.value?.formula } }

  /// The choice keeps the sources of what it names. They would otherwise never end, nor would the subscribers.
  override func firstInputDidEnd() {
    guard component != nil else { return }
    let choice = choice.with { $0 }
    choice.value = nil
    // So may the transform, and the last value of a box. Once the boxes have been released, neither is needed again.
    if choice.formula?.stores.isEmpty == true { Graph.releaseInputs(of: choice, then: releaseTransform) }
  }
}
