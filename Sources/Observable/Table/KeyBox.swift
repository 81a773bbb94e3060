/// A stored key, of a type that the table does not know.
@usableFromInline
class AnyKeyBox {
  @inlinable
  init() {}

  @usableFromInline
  var erased: AnyHashable { preconditionFailure("KeyBox overrides this") }

  func isEqual(to other: AnyKeyBox) -> Bool { preconditionFailure("KeyBox overrides this") }

  /// For a table whose keys are all of one type.
  @inlinable @inline(__always)
  final func key<Key: Hashable>(as _: Key.Type) -> Key { unsafeDowncast(self, to: KeyBox<Key>.self).key }

  @inlinable @inline(__always)
  final func holds<Key: Hashable>(exactly key: Key) -> Bool { unsafeDowncast(self, to: KeyBox<Key>.self).key == key }

  @inlinable
  final func holds<Key: Hashable>(_ key: Key) -> Bool {
    type(of: self) == KeyBox<Key>.self ? holds(exactly: key) : erased == AnyHashable(erasing: key)
  }
}

@usableFromInline
final class KeyBox<Key: Hashable>: AnyKeyBox {
  @usableFromInline
  let key: Key

  @inlinable
  init(_ key: Key) { self.key = key }

  @usableFromInline
  override var erased: AnyHashable { AnyHashable(erasing: key) }

  override func isEqual(to other: AnyKeyBox) -> Bool { other.holds(key) }
}

extension AnyHashable {
  /// As `init(_:)`, which allocates if the key is an `AnyHashable` already.
  @inlinable @inline(__always)
  init<Key: Hashable>(erasing key: Key) {
    self = Key.self == AnyHashable.self ? unsafeBitCast(key, to: AnyHashable.self) : AnyHashable(key)
  }
}
