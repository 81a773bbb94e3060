import Foundation

#if canImport(Combine)
  import Combine
#endif

#if !canImport(Darwin)
  // Without this, the compiler cannot load all of Thread's overridable members, here or in a client's subclass.
  internal import CoreFoundation
#endif

/// A thread that notifies weak observers through protocols of your own. Any thread may use it.
///
/// By default an observer is called where it was added: on the main actor, if it was added there or on the main thread;
/// else on the current operation queue's underlying queue, if it has one; else on a serial queue that this object owns.
///
/// A `Thread` cannot be `Sendable`; share one through `nonisolated(unsafe) let`. The compiler does not check what a
/// handler touches.
nonisolated open class ObservableThread: Thread, Observable {
  @usableFromInline
  final let registry: ObserverRegistry

  /// Makes a thread that has not started, on the default backend.
  public override init() {
    registry = ObserverRegistry(backend: .default, delivery: nil)
    super.init()
  }

  /// Makes a thread that has not started, on the given backend.
  public init(backend: Backend) {
    registry = ObserverRegistry(backend: backend, delivery: nil)
    super.init()
  }

  /// Makes a thread that has not started, with another default delivery.
  public init(backend: Backend = .default, delivery: Delivery) {
    registry = ObserverRegistry(backend: backend, delivery: delivery)
    super.init()
  }

  /// Whether the thread is running and has not been cancelled, so that `cancel()` ends `while isExecuting { … }`.
  open override var isExecuting: Bool { super.isExecuting && !isCancelled }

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
