/// A dictionary from a key to a set of objects. The usual set of one needs no storage of its own, and a map that
/// empties gives its memory back.
struct MultiMap<Key: Hashable, Value: AnyObject> {
  /// A class, so that changing it never copies it.
  private final class ObjectSet {
    var members: [ObjectIdentifier: Value]

    init(_ first: Value) { members = [ObjectIdentifier(first): first] }
  }

  private enum Values {
    case one(Value)
    case many(ObjectSet)
  }

  private var storage: [Key: Values] = [:]

  func first(at key: Key, where matches: (Value) -> Bool) -> Value? {
    switch storage[key] {
    case .one(let value): matches(value) ? value : nil
    case .many(let set): set.members.values.first(where: matches)
    case nil: nil
    }
  }

  @inline(__always)
  func forEach(at key: Key, _ body: (Value) -> Void) {
    switch storage[key] {
    case .one(let value): body(value)
    case .many(let set): for value in set.members.values { body(value) }
    case nil: break
    }
  }

  subscript(key: Key) -> [Value] {
    guard let values = storage[key] else { return [] }
    return Self.array(values)
  }

  var all: [Value] {
    var all: [Value] = []
    for values in storage.values {
      if case .one(let value) = values { all.append(value) } else { all += Self.array(values) }
    }
    return all
  }

  mutating func insert(_ value: Value, at key: Key) {
    Self.change(&storage[key], whenEmpty: .one(value)) { $0[ObjectIdentifier(value)] = value }
  }

  /// Leaves the other empty. It takes time in proportion to the one with fewer keys.
  mutating func merge(_ other: inout MultiMap) {
    if other.storage.count > storage.count { swap(&self, &other) }
    for (key, values) in exchange(&other.storage, with: [:]) {
      for value in Self.array(values) { insert(value, at: key) }
    }
  }

  mutating func remove(_ value: Value, at key: Key) {
    if case .one(let only) = storage[key], only === value {
      storage[key] = nil
    } else {
      Self.change(&storage[key], whenEmpty: nil) { $0[ObjectIdentifier(value)] = nil }
    }
    storage.shrinkIfSparse()
  }

  private static func array(_ values: Values) -> [Value] {
    switch values {
    case .one(let value): [value]
    case .many(let set): Array(set.members.values)
    }
  }

  private static func change(
    _ slot: inout Values?, whenEmpty: Values?, _ body: (inout [ObjectIdentifier: Value]) -> Void
  ) {
    if case .one(let only) = slot { slot = .many(ObjectSet(only)) }
    guard case .many(let set) = slot else {
      slot = whenEmpty
      return
    }
    body(&set.members)
    set.members.shrinkIfSparse()
    if set.members.isEmpty { slot = nil }
  }
}
