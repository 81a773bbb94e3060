/// One change of an ``ObservableDictionary``: a write, a whole `modify`, or the contents that a subscriber starts with.
///
/// Each key appears once, in the order in which it was first touched.
public struct DictionaryChanges<Key: Hashable & Sendable, Value: Sendable>: RandomAccessCollection, Sendable {
  /// What happened to one key. At least one of the values is present.
  public struct Change: Sendable {
    /// The key.
    public let key: Key
    /// Absent if the key was added.
    public let oldValue: Value?
    /// Absent if the key was removed.
    public let newValue: Value?

    @inlinable
    init(key: Key, oldValue: Value?, newValue: Value?) {
      (self.key, self.oldValue, self.newValue) = (key, oldValue, newValue)
    }
  }

  @usableFromInline
  let changes: [Change]

  @inlinable
  init(_ changes: [Change]) { self.changes = changes }

  @inlinable
  init(adding contents: [Key: Value]) { changes = contents.map { Change(key: $0, oldValue: nil, newValue: $1) } }

  /// Always 0.
  @inlinable
  public var startIndex: Int { 0 }

  /// The number of keys.
  @inlinable
  public var endIndex: Int { changes.count }

  /// The change of one key.
  @inlinable
  public subscript(position: Int) -> Change { changes[position] }

  /// Gives each key its new value. Applying all that a subscriber gets, in order, gives the contents.
  @inlinable
  public func apply(to dictionary: inout [Key: Value]) {
    for change in changes { dictionary[change.key] = change.newValue }
  }
}

extension DictionaryChanges.Change: Equatable where Value: Equatable {}

extension DictionaryChanges: Equatable where Value: Equatable {}

extension DictionaryChanges: CustomStringConvertible {
  /// Such as `["tea": 3 -> 4, "jam": nil -> 5]`.
  public var description: String {
    func spell(_ value: Value?) -> String { value.map(String.init(reflecting:)) ?? "nil" }
    let parts = map { "\(String(reflecting: $0.key)): \(spell($0.oldValue)) -> \(spell($0.newValue))" }
    return "[\(parts.joined(separator: ", "))]"
  }
}
