/// An ``ObservableClass`` whose observers may also ask for one key's notifications alone.
///
/// Use it from one thread at a time. Handlers run on the sender's thread unless a ``Delivery`` says otherwise.
nonisolated open class KeyedObservableClass: ObservableClass, KeyedObservable {
  /// Adds an observer under a key, weakly, with the default delivery. Adding it again changes only its delivery.
  @inlinable
  public final func addKeyedObserver<Key: Hashable>(key: Key, _ observer: AnyObject) {
    registry.add(observer, at: .erased(key), delivery: nil)
  }

  /// Adds an observer under a key, weakly, to be called where `delivery` says.
  @inlinable
  public final func addKeyedObserver<Key: Hashable>(key: Key, _ observer: AnyObject, delivery: Delivery) {
    registry.add(observer, at: .erased(key), delivery: delivery)
  }

  /// Removes an observer from a key, and drops the key's deliveries to it that wait on a queue.
  @inlinable
  public final func removeKeyedObserver<Key: Hashable>(key: Key, _ observer: AnyObject) {
    registry.remove(observer, at: .erased(key))
  }

  /// Removes an observer from every key. If it is an unkeyed observer too, it remains one.
  public final func removeObserverFromAllKeys(_ observer: AnyObject) { registry.removeFromAllKeys(observer) }

  /// How many of a key's observers are alive. Counting them takes O(*n*).
  public final func observerCount<Key: Hashable>(key: Key) -> Int { registry.table.count(at: .erased(key)) }

  /// How many keys have an observer that is alive. Counting them takes O(*n*) in all observers.
  public final var keyCount: Int { registry.table.counts().keys }

  /// Calls `code` with the key and each of its observers that is a `T`, in the order in which they were added.
  ///
  /// For an observer with queued delivery, `code` runs later and elsewhere: let it capture values, not read `self`.
  @inlinable @inline(__always)
  public final func withKeyedObservers<T, Key: Hashable>(
    key: Key, @_implicitSelfCapture _ code: @escaping (Key, T) -> Void
  ) {
    registry.notify(key: key, code)
    extendLifetime(self)
  }
}
