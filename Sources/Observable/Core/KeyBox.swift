/// A stored key, of a type that the table does not know.
@usableFromInline
class AnyKeyBox {
  @usableFromInline
  var erased: AnyHashable { preconditionFailure("KeyBox overrides this") }

  func isEqual(to other: AnyKeyBox) -> Bool { preconditionFailure("KeyBox overrides this") }

  @inlinable
  final func holds<Key: Hashable>(_ key: Key) -> Bool {
    guard type(of: self) == KeyBox<Key>.self else { return erased == AnyHashable(erasing: key) }
    return unsafeDowncast(self, to: KeyBox<Key>.self).key == key
  }
}

@usableFromInline
final class KeyBox<Key: Hashable>: AnyKeyBox {
  @usableFromInline
  let key: Key

  @usableFromInline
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
