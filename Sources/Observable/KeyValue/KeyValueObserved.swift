/// A property of a ``KeyValueObservable`` class that announces each of its changes.
///
/// It adds no locking: the property is as thread-safe as a plain one.
@propertyWrapper
public struct KeyValueObserved<Value> {
  @usableFromInline
  var value: Value

  /// Starts with a value, which is not announced.
  public init(wrappedValue: Value) { value = wrappedValue }

  /// Not available: the wrapper needs the object that it is in.
  @available(*, unavailable, message: "@KeyValueObserved is for properties of a KeyValueObservable class")
  public var wrappedValue: Value {
    get { value }
    set { value = newValue }
  }

  /// How the compiler reads and writes the property.
  @inlinable
  public static subscript<Object: KeyValueObservable>(
    _enclosingInstance object: Object,
    wrapped property: ReferenceWritableKeyPath<Object, Value>,
    storage storage: ReferenceWritableKeyPath<Object, KeyValueObserved<Value>>
  ) -> Value {
    @inline(__always) get {
      if PropertyReads.mayBeRecorded { PropertyReads.note(property, in: object.observationStore) }
      return object[keyPath: storage].value
    }
    @inline(__always) set {
      // The old value outlives the write, so that its deinit may read the property.
      withExtendedLifetime(object[keyPath: storage]) { object[keyPath: storage].value = newValue }
      object.didChangeValue(for: property)
    }
  }
}

extension KeyValueObserved: Sendable where Value: Sendable {}
