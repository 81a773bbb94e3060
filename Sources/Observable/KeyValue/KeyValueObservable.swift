/// A final class whose properties can be observed by key path, without `NSObject`.
///
/// ```swift
/// final class Track: KeyValueObservable {
///   let observationStore = ObservationStore<Track>()
///   @KeyValueObserved var plays = 0
///   var name = "intro" { didSet { didChangeValue(for: \Track.name) } }
/// }
/// ```
///
/// Handlers run on the thread that announces the change, and read the property there. Any thread may add, remove and
/// announce; guarding the properties themselves is up to the class.
public protocol KeyValueObservable: AnyObject {
  /// Holds the object's observations.
  var observationStore: ObservationStore<Self> { get }
}

extension KeyValueObservable {
  /// Calls the handlers of a key path, in the order in which they were added, with its current value.
  @_disfavoredOverload
  public func didChangeValue(for keyPath: PartialKeyPath<Self>) {
    observationStore.announce(KeyPathChange(self), at: keyPath)
  }

  /// The same, for a key path whose type is known. It is quicker, since the compiler turns a literal into a plain read.
  @inlinable @inline(__always)
  public func didChangeValue<Value>(for keyPath: KeyPath<Self, Value>) {
    observationStore.announce(self, at: keyPath) { self[keyPath: keyPath] }
  }

  /// Calls `handler` after each change of a key path, until the observer dies or the observation is removed.
  ///
  /// It reads the path once, to find the ``KeyValueObserved`` properties behind it. Setting one of those is a change too, so
  /// the path may lead into a struct, through another object, or to a computed property.
  ///
  /// - Parameters:
  ///   - observer: Held weakly.
  ///   - keyPath: The property to observe.
  ///   - options: With ``ObservationOptions/initial``, the handler gets the current value before this returns.
  ///   - handler: Should use its first argument, since capturing the observer would keep it alive.
  /// - Returns: A handle for ``removeObservation(_:)``. Dropping it cancels nothing.
  @inlinable @discardableResult
  public func addObserver<Owner: AnyObject, Value>(
    _ observer: Owner, keyPath: KeyPath<Self, Value>, options: ObservationOptions = [],
    handler: @escaping (Owner, Value) -> Void
  ) -> KeyValueObservation {
    let (store, reads) = (observationStore, PropertyReads.record { self[keyPath: keyPath] }.reads)
    let dependencies = PathDependencies(reads, along: keyPath, of: self, store: store, for: observer)
    let entry = Entry<KeyPathChange>(owner: observer) { observer, change in
      guard let dependencies else { return handler(observer, change.currentValue(at: keyPath)) }
      handler(observer, dependencies.read { change.currentValue(at: keyPath) })
    }
    let registration = store.add(entry, at: keyPath)
    dependencies?.begin(calling: registration, after: reads)
    if options.contains(.initial) { registration.send(KeyPathChange(self)) }
    return KeyValueObservation(registration)
  }

  /// Ends an observation of this object. One that has ended, or is of another object, is ignored.
  public func removeObservation(_ observation: KeyValueObservation) {
    if observationStore.holds(observation.registration) { observation.registration.cancel() }
  }
}
