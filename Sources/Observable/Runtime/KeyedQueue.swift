/// A first-in, first-out queue with one entry at most for each key. An entry keeps its place when its value is replaced.
///
/// Each operation takes amortised constant time, and memory follows the entries. Whatever leaves the queue is returned,
/// so that a caller who holds a lock can release it afterwards.
@usableFromInline
struct KeyedQueue<Key: Hashable, Value> {
  @usableFromInline
  typealias Entry = (key: Key, value: Value)

  /// The queue hashes a key once, as it comes. So taking entries out runs no slow `hash` of the client's under a lock.
  @usableFromInline
  struct HashedKey: Hashable {
    @usableFromInline let hash: Int
    @usableFromInline let key: Key

    @inlinable
    init(_ key: Key) { (hash, self.key) = (key.hashValue, key) }

    @inlinable
    static func == (left: HashedKey, right: HashedKey) -> Bool { left.hash == right.hash && left.key == right.key }

    @inlinable
    func hash(into hasher: inout Hasher) { hasher.combine(hash) }
  }

  /// A removed entry leaves a gap. Those before `head` are all gaps, and the one there is not.
  @usableFromInline
  var slots: ContiguousArray<(key: HashedKey, value: Value)?> = []
  @usableFromInline
  var places: [HashedKey: Int] = [:]
  @usableFromInline
  var head: Int = 0
  @usableFromInline
  var count: Int = 0

  @inlinable
  init() {}

  var firstValue: Value? { count == 0 ? nil : slots[head]!.value }

  /// Oldest first.
  @inlinable
  var values: [Value] { slots.compactMap { $0?.value } }

  @inlinable
  subscript(key: Key) -> Value? { places[HashedKey(key)].map { slots[$0]!.value } }

  /// Returns the value that it has replaced.
  @inlinable @discardableResult
  mutating func updateValue(_ value: Value, forKey key: Key) -> Value? {
    let key = HashedKey(key)
    if let place = places[key] { return exchange(&slots[place]!.value, with: value) }
    append(value, at: key)
    return nil
  }

  @inlinable
  mutating func append(_ value: Value, at key: HashedKey) {
    // A key such as NaN could not be found again, to be removed.
    if key == key { places[key] = slots.count }
    slots.append((key, value))
    count += 1
  }

  mutating func remove(_ key: Key) -> Entry? { places[HashedKey(key)].map { remove(at: $0) } }

  mutating func popFirst() -> Entry? { count == 0 ? nil : remove(at: head) }

  private mutating func remove(at place: Int) -> Entry {
    let (key, value) = slots[place].take()!
    (places[key], count) = (nil, count - 1)
    while head < slots.count, slots[head] == nil { head += 1 }
    if slots.count > count * 4 + 16 {
      for case (let key, let value)? in exchange(&self, with: KeyedQueue()).slots { append(value, at: key) }
    }
    return (key.key, value)
  }
}
