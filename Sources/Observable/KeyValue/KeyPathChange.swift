/// What the handlers of a key path are called with. Each reads the property anew, since the one before may have changed it.
@usableFromInline
struct KeyPathChange {
  @usableFromInline
  let object: AnyObject
  /// A ``Getter`` for the key path that is announced, which the runtime takes several times as long to follow.
  @usableFromInline
  let getter: AnyObject?

  @inlinable
  init(_ object: AnyObject, getter: AnyObject? = nil) { (self.object, self.getter) = (object, getter) }

  /// Equal key paths have the same type of value.
  @inlinable @inline(__always)
  func currentValue<Object: AnyObject, Value>(at keyPath: KeyPath<Object, Value>) -> Value {
    guard let getter else { return unsafeDowncast(object, to: Object.self)[keyPath: keyPath] }
    return unsafeDowncast(getter, to: Getter<Value>.self).read()
  }
}

@usableFromInline
final class Getter<Value> {
  @usableFromInline
  let read: () -> Value

  init(_ read: @escaping () -> Value) { self.read = read }
}
