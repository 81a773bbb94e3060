/// Add and remove without a label. An array here means many keys; to use one as a key, write `key:`.
extension KeyedObservable {
  /// Adds an observer under a key.
  public func addKeyedObserver<Key: Hashable>(_ key: Key, _ observer: AnyObject) {
    addKeyedObserver(key: key, observer)
  }

  /// Adds each observer under a key.
  public func addKeyedObserver<Key: Hashable>(_ key: Key, _ observers: [AnyObject]) {
    addKeyedObserver(key: key, observers)
  }

  /// Adds an observer under each key.
  public func addKeyedObserver<Key: Hashable>(_ keys: [Key], _ observer: AnyObject) {
    addKeyedObserver(keys: keys, observer)
  }

  /// Adds each observer under each key.
  public func addKeyedObserver<Key: Hashable>(_ keys: [Key], _ observers: [AnyObject]) {
    addKeyedObserver(keys: keys, observers)
  }

  /// Removes an observer from a key.
  public func removeKeyedObserver<Key: Hashable>(_ key: Key, _ observer: AnyObject) {
    removeKeyedObserver(key: key, observer)
  }

  /// Removes each observer from a key.
  public func removeKeyedObserver<Key: Hashable>(_ key: Key, _ observers: [AnyObject]) {
    removeKeyedObserver(key: key, observers)
  }

  /// Removes an observer from each key.
  public func removeKeyedObserver<Key: Hashable>(_ keys: [Key], _ observer: AnyObject) {
    removeKeyedObserver(keys: keys, observer)
  }

  /// Removes each observer from each key.
  public func removeKeyedObserver<Key: Hashable>(_ keys: [Key], _ observers: [AnyObject]) {
    removeKeyedObserver(keys: keys, observers)
  }
}
