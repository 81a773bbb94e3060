#if canImport(Combine)
  import Combine
#endif

/// A base class that notifies weak observers through protocols of your own. Any thread may use it.
///
/// Handlers run on the sender's thread unless a ``Delivery`` says otherwise, so two senders may be in one observer at
/// once. An observer whose conformance is isolated to the main actor is called there: at once if the sender is there too
/// and no call waits for that observer, and otherwise later, in order.
///
/// The class is not `Sendable`, since every subclass would have to be. A subclass that guards its own state may add
/// `@unchecked Sendable`.
nonisolated open class ObservableThreadSafeClass: Observable {
  @usableFromInline
  final let registry: ObserverRegistry

  /// Makes an observable with no observers, on the default backend.
  public init() { registry = ObserverRegistry(backend: .default, delivery: .immediate) }

  /// Makes an observable with no observers, on the given backend.
  public init(backend: Backend) { registry = ObserverRegistry(backend: backend, delivery: .immediate) }

  /// Makes an observable with no observers, with another default delivery.
  public init(backend: Backend = .default, delivery: Delivery) {
    registry = ObserverRegistry(backend: backend, delivery: delivery)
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
  @inlinable @inline(__always)
  public final func withObservers<T>(@_implicitSelfCapture _ code: @escaping (T) -> Void) {
    registry.notify(code)
    extendLifetime(self)
  }

  #if !canImport(Combine)
    /// Tells subscribers that the object is about to change, whenever you call its `send()`.
    public final var objectWillChange: ChangePublisher { registry.publisher }
  #endif

  /// Sends `objectWillChange` on the main actor, later.
  open func notifyChange() { objectWillChange.sendOnMainActorLater() }

  /// Sends `objectWillChange` on the main actor, and returns when it has.
  open nonisolated(nonsending) func notifyChange() async { await objectWillChange.sendOnMainActor() }
}
