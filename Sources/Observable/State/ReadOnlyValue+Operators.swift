extension ReadOnlyValue {
  /// A value that is always what `body` returns. Its inputs are whatever the last run of `body` read on its own thread: boxes,
  /// wrapped properties, derived values and dictionaries.
  ///
  /// Reads in ``withoutTracking(_:)``, in other transforms and in handlers add no input. It keeps its inputs alive only as
  /// `body` does.
  ///
  /// `body` should only compute. A run that finds a new input while another change is under way may be thrown away and
  /// repeated. Only such a run can see values of two moments, and nobody gets its result. A body that reads its own result
  /// stops the program with a message.
  @inlinable
  public static func computed(_ body: @escaping @Sendable () -> Value) -> ReadOnlyValue {
    ReadOnlyValue(ComputedNode { ValueNode.store(body(), in: $0) }, stores: nil, backend: .default)
  }

  /// A value that is always this one, transformed.
  @inlinable
  public func map<T: Sendable>(_ transform: @escaping @Sendable (Value) -> T) -> ReadOnlyValue<T> {
    let mapped = ValueNode<T>(.plain, declared: [node]) {
      ValueNode.store(transform(ValueNode.input(0, of: $0)), in: $0)
    }
    return ReadOnlyValue<T>(mapped, stores: stores, backend: backend)
  }

  /// A value that is always made of this one and another. A box behind both still gives one call for one change.
  @inlinable
  public func combined<Other: Sendable, T: Sendable>(
    with other: ReadOnlyValue<Other>, _ transform: @escaping @Sendable (Value, Other) -> T
  ) -> ReadOnlyValue<T> {
    let combined = ValueNode<T>(.plain, declared: [node, other.node]) {
      ValueNode.store(transform(ValueNode.input(0, of: $0), ValueNode.input(1, of: $0)), in: $0)
    }
    let stores = stores === other.stores ? stores : Stores([stores, other.stores])
    return ReadOnlyValue<T>(combined, stores: stores, backend: backend)
  }

  /// A value that is always the array of these values. With none, it is empty, and its subscriptions end at once.
  @inlinable
  public static func combining<Element>(_ values: [ReadOnlyValue<Element>]) -> ReadOnlyValue<[Element]>
  where Value == [Element] {
    let array = ValueNode<Value>(.plain, declared: values.map { $0.node }) {
      ValueNode.store($0.with { $0.inputs.map(ValueNode<Element>.result) }, in: $0)
    }
    return ReadOnlyValue(array, stores: Stores(values.map { $0.stores }), backend: values.first?.backend ?? .default)
  }

  /// The same value, but a result that `areEqual` finds equal to the one that it has is no change: no transform after it
  /// runs, no subscriber is called, and ``tracked`` wakes nobody.
  ///
  /// - Parameter areEqual: Gets the last result that counted, and then the new one.
  @inlinable
  public func removeDuplicates(by areEqual: @escaping @Sendable (Value, Value) -> Bool) -> ReadOnlyValue<Value> {
    let filter = ValueNode<Value>(.filter, declared: [node]) { node in
      let (last, new) = (ValueNode<Value>.last(of: node), ValueNode<Value>.input(0, of: node))
      if let last, areEqual(last, new) { return false }
      return ValueNode.store(new, in: node)
    }
    return ReadOnlyValue(filter, stores: stores, backend: backend)
  }

  /// A value that follows the one that `transform` last returned, and lets go of the one before: the title of the selected
  /// document, for instance.
  ///
  /// A value that comes to depend on itself stops the program with a message that names a cycle.
  @inlinable
  public func flatMap<T: Sendable>(_ transform: @escaping @Sendable (Value) -> ReadOnlyValue<T>) -> ReadOnlyValue<T> {
    let follower = FlatMapNode<T>(declared: [node]) {
      let chosen = transform(ValueNode.result(of: $0))
      return (chosen.node, chosen.stores)
    } compute: { node in
      ValueNode.store(ValueNode<T>.input(node.with { $0.inputs.count - 1 }, of: node), in: node)
    }
    return ReadOnlyValue<T>(follower, stores: Stores([follower.makeReadersToken(), stores]), backend: backend)
  }
}

extension ReadOnlyValue where Value: Equatable {
  /// As ``removeDuplicates(by:)`` with `==`.
  @inlinable
  public func removeDuplicates() -> ReadOnlyValue<Value> { removeDuplicates { $0 == $1 } }
}
