/// A dictionary from a key to a set of objects. The usual set of one needs no storage of its own, and a map that
/// empties gives its memory back.
struct MultiMap<Key: Hashable, Value: AnyObject> {
  private enum Values {
    case one(Value)
    case many([ObjectIdentifier: Value])
  }

  private var storage: [Key: Values] = [:]

  func first(at key: Key, where matches: (Value) -> Bool) -> Value? {
    switch storage[key] {
    case .one(let value): matches(value) ? value : nil
    case .many(let values): values.values.first(where: matches)
    case nil: nil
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
    Self.insert(value, into: &storage[key])
  }

  mutating func remove(_ value: Value, at key: Key) {
    Self.remove(value, from: &storage[key])
    storage.shrinkIfSparse()
  }

  private static func array(_ values: Values) -> [Value] {
    switch values {
    case .one(let value): [value]
    case .many(let values): Array(values.values)
    }
  }

  // These two take the set out of its slot first, so that changing it does not copy it.

  private static func insert(_ value: Value, into slot: inout Values?) {
    switch slot.take() {
    case nil:
      slot = .one(value)
    case .one(let other):
      slot = .many([ObjectIdentifier(other): other, ObjectIdentifier(value): value])
    case .many(var values):
      values[ObjectIdentifier(value)] = value
      slot = .many(values)
    }
  }

  private static func remove(_ value: Value, from slot: inout Values?) {
    switch slot.take() {
    case .one(let other) where other !== value:
      slot = .one(other)
    case .many(var values):
      values[ObjectIdentifier(value)] = nil
      values.shrinkIfSparse()
      slot = values.isEmpty ? nil : .many(values)
    default:
      break
    }
  }
}

extension Dictionary {
  fileprivate mutating func shrinkIfSparse() {
    if capacity > 16, count < capacity / 8 { self = Dictionary(uniqueKeysWithValues: lazy.map { ($0, $1) }) }
  }
}
