/// A base class that notifies weak observers through protocols of your own. Use it from one thread at a time.
///
/// ```swift
/// protocol DoorObserver: AnyObject { func doorOpened() }
///
/// final class Door: ObservableClass {
///   func open() { withObservers { (observer: any DoorObserver) in observer.doorOpened() } }
/// }
/// ```
///
/// Handlers run on the sender's thread unless a ``Delivery`` says otherwise. They may add, remove and notify. The class
/// is not `Sendable`, and the compiler does not check what a queued handler touches.
nonisolated open class ObservableClass: Observable {
  @usableFromInline
  final let registry: ObserverRegistry

  /// Makes an observable with no observers, on the default backend.
  public init() { registry = ObserverRegistry(backend: .default, delivery: .immediate, isThreadSafe: false) }

  /// Makes an observable with no observers, on the given backend.
  public init(backend: Backend) {
    registry = ObserverRegistry(backend: backend, delivery: .immediate, isThreadSafe: false)
  }

  /// Makes an observable with no observers, with another default delivery.
  public init(backend: Backend = .default, delivery: Delivery) {
    registry = ObserverRegistry(backend: backend, delivery: delivery, isThreadSafe: false)
  }

  /// Adds an observer, weakly, with the default delivery. Adding it again changes only its delivery.
  public final func addObserver(_ observer: AnyObject) { registry.add(observer, delivery: nil) }

  /// Adds an observer, weakly, to be called where `delivery` says. Adding it again changes only its delivery.
  public final func addObserver(_ observer: AnyObject, delivery: Delivery) {
    registry.add(observer, delivery: delivery)
  }

  /// Removes an unkeyed observer, and drops its deliveries that wait on a queue.
  public final func removeObserver(_ observer: AnyObject) { registry.remove(observer) }

  /// Removes every observer, keyed ones too.
  public final func removeAllObservers() { registry.removeAll() }

  /// How many unkeyed observers are alive. Counting them takes O(*n*).
  public final var observerCount: Int { registry.table.count() }

  /// Calls `code` with each unkeyed observer that is a `T`, in the order in which they were added.
  ///
  /// For an observer with queued delivery, `code` runs later and elsewhere: let it capture values, not read `self`.
  @inlinable
  open func withObservers<T>(@_implicitSelfCapture _ code: @escaping (T) -> Void) {
    registry.notify(code)
    extendLifetime(self)
  }

  #if !canImport(Combine)
    /// Tells subscribers that the object is about to change, whenever you call its `send()`.
    public final var objectWillChange: ChangePublisher { registry.publisher }
  #endif
}
