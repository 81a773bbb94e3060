/// The observations of one ``KeyValueObservable`` object.
///
/// It is keyed by key path, so a change costs only that path's observers. It keeps neither them nor the object alive.
public final class ObservationStore<Object: AnyObject> {
  @usableFromInline
  let table: ObserverTable<KeyPathChange>

  /// Makes an empty store.
  public init(backend: Backend = .default) { table = ObserverTable(backend: backend) }

  /// The observations whose observers are alive, oldest first.
  ///
  /// - Complexity: O(*n* log *n*) in the observations.
  public var observations: [KeyValueObservation] {
    table.liveRows.filter { $0.registration.attachment == nil }.map { KeyValueObservation($0.registration) }
  }

  /// Ends every observation.
  public func removeAll() { for observation in observations { observation.registration.cancel() } }

  func announce(_ change: KeyPathChange, at keyPath: AnyKeyPath) {
    table.send(change, key: keyPath)
    extendLifetime(self)  // A handler may replace the store.
  }

  /// Not inlinable: the optimiser would move the closure in here, where the key path is no literal.
  @usableFromInline
  func announce<Value>(_ object: AnyObject, at keyPath: AnyKeyPath, read: () -> Value) {
    guard table.wasEverUsed else { return }
    withoutActuallyEscaping(read) { announce(KeyPathChange(object, getter: Getter($0)), at: keyPath) }
  }
}

extension ObservationStore: AnyObservationStore {
  @usableFromInline
  func holds(_ registration: any Registration) -> Bool { table.holds(registration) }

  /// The table closes only when the store is released, so it accepts this.
  @usableFromInline
  func add(_ entry: Entry<KeyPathChange>, at property: AnyKeyPath) -> any Registration {
    table.add(entry, at: .exact(property)).registration!
  }
}
