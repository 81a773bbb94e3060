/// An ``Observable`` whose observers may also ask for one key's notifications alone.
///
/// Keys may be of any mix of types, and match as `AnyHashable` does. Keyed and unkeyed registrations are independent.
/// A type of your own conforms by writing the forms for one key and one observer.
public protocol KeyedObservable: Observable {
  /// Adds an observer under a key. It is held weakly. Adding it again under that key keeps its place.
  func addKeyedObserver<Key: Hashable>(key: Key, _ observer: AnyObject)

  /// Adds each observer under a key.
  func addKeyedObserver<Key: Hashable>(key: Key, _ observers: [AnyObject])

  /// Adds an observer under each key.
  func addKeyedObserver<Key: Hashable>(keys: [Key], _ observer: AnyObject)

  /// Adds each observer under each key.
  func addKeyedObserver<Key: Hashable>(keys: [Key], _ observers: [AnyObject])

  /// Removes an observer from a key, if it was added there.
  func removeKeyedObserver<Key: Hashable>(key: Key, _ observer: AnyObject)

  /// Removes each observer from a key.
  func removeKeyedObserver<Key: Hashable>(key: Key, _ observers: [AnyObject])

  /// Removes an observer from each key.
  func removeKeyedObserver<Key: Hashable>(keys: [Key], _ observer: AnyObject)

  /// Removes each observer from each key.
  func removeKeyedObserver<Key: Hashable>(keys: [Key], _ observers: [AnyObject])

  /// Calls `code` with the key and each of its observers that is a `T`, in the order in which they were added.
  func withKeyedObservers<T, Key: Hashable>(key: Key, @_implicitSelfCapture _ code: @escaping (Key, T) -> Void)

  /// Notifies each key in turn. An observer is called once for each of the keys that it is under.
  func withKeyedObservers<T, Key: Hashable>(keys: [Key], @_implicitSelfCapture _ code: @escaping (Key, T) -> Void)
}

extension KeyedObservable {
  /// Adds each observer under a key.
  public func addKeyedObserver<Key: Hashable>(key: Key, _ observers: [AnyObject]) {
    for observer in observers { addKeyedObserver(key: key, observer) }
  }

  /// Adds an observer under each key.
  public func addKeyedObserver<Key: Hashable>(keys: [Key], _ observer: AnyObject) {
    for key in keys { addKeyedObserver(key: key, observer) }
  }

  /// Adds each observer under each key.
  public func addKeyedObserver<Key: Hashable>(keys: [Key], _ observers: [AnyObject]) {
    for key in keys { addKeyedObserver(key: key, observers) }
  }

  /// Removes each observer from a key.
  public func removeKeyedObserver<Key: Hashable>(key: Key, _ observers: [AnyObject]) {
    for observer in observers { removeKeyedObserver(key: key, observer) }
  }

  /// Removes an observer from each key.
  public func removeKeyedObserver<Key: Hashable>(keys: [Key], _ observer: AnyObject) {
    for key in keys { removeKeyedObserver(key: key, observer) }
  }

  /// Removes each observer from each key.
  public func removeKeyedObserver<Key: Hashable>(keys: [Key], _ observers: [AnyObject]) {
    for key in keys { removeKeyedObserver(key: key, observers) }
  }

  /// Notifies each key in turn. An observer is called once for each of the keys that it is under.
  @inlinable
  public func withKeyedObservers<T, Key: Hashable>(
    keys: [Key], @_implicitSelfCapture _ code: @escaping (Key, T) -> Void
  ) {
    for key in keys { withKeyedObservers(key: key, code) }
  }
}
