import Foundation

/// The observers of any of the six classes, which are thin faces on this.
///
/// A handler may release the last other reference to the class, so a class that notifies extends its own lifetime.
@usableFromInline
struct ObserverRegistry: ~Copyable {
  @usableFromInline
  let table: ObserverTable<Never>
  private let backend: Backend
  /// Whether an observer whose conformance is isolated to the main actor is called there, wherever the sender is.
  @usableFromInline
  let isThreadSafe: Bool
  /// Absent where observers are called where they were added.
  private let defaultDelivery: Delivery?
  private let ownQueue: LazyReference<DispatchQueue> = LazyReference()

  #if !canImport(Combine)
    private let lazyPublisher: LazyReference<ChangePublisher> = LazyReference()

    var publisher: ChangePublisher {
      lazyPublisher.value { ChangePublisher(backend: backend) }
    }
  #endif

  init(backend: Backend, delivery: Delivery?, isThreadSafe: Bool = true) {
    self.isThreadSafe = isThreadSafe
    table = ObserverTable(backend: backend)
    self.backend = backend
    defaultDelivery = delivery
  }

  /// The attachment of an observer that has ever had a scheduler. What it carries is the sender's closure.
  @usableFromInline
  typealias ObserverRoute = Route<(AnyObject) -> Void>

  @inlinable @inline(__always)
  func add<Key>(_ observer: AnyObject, at key: TableKey<Key> = TableKey<Never>.unkeyed, delivery: Delivery?) {
    let scheduler = scheduler(for: observer, delivery)
    let route = scheduler.map { Self.route(to: observer, by: $0) }
    let earlier = table.addUnique(Entry(observer: observer, attachment: route), at: key)
    (earlier as! ObserverRoute?)?.reroute(to: scheduler)
  }

  @usableFromInline
  func scheduler(for observer: AnyObject, _ delivery: Delivery?) -> (any Scheduler)? {
    (delivery ?? defaultDelivery ?? whereTheCallerIs()).scheduler(for: observer)
  }

  @inlinable @inline(__always)
  func remove<Key>(_ observer: AnyObject, at key: TableKey<Key> = TableKey<Never>.unkeyed) {
    ObserverRoute.cancel(table.remove(observer, at: key))
  }

  func removeFromAllKeys(_ observer: AnyObject) {
    ObserverRoute.cancel(table.remove(Selection(scope: .everyKey, owner: observer)))
  }

  func removeAll() { ObserverRoute.cancel(table.remove(Selection())) }

  @inlinable @inline(__always)
  func notify<Target>(_ code: @escaping (Target) -> Void) {
    table.forEachOwner(at: TableKey<Never>.unkeyed, code) { route in
      divert(to: route) { Self.boxed(code) }
    } divertsToMainActor: { observer, castsHere, registration in
      divertToMainActor(observer, castsHere: castsHere, registration) { Self.boxed(code) }
    }
  }

  @inlinable @inline(__always)
  func notify<Target, Key: Hashable>(key: Key, _ code: @escaping (Key, Target) -> Void) {
    table.forEachOwner(at: .erased(key)) {
      code(key, $0)
    } divert: { route in
      divert(to: route) { Self.boxed(code, key: key) }
    } divertsToMainActor: { observer, castsHere, registration in
      divertToMainActor(observer, castsHere: castsHere, registration) { Self.boxed(code, key: key) }
    }
  }

  /// Casts the observer where it is delivered to, since an isolated conformance holds only there.
  @inlinable @inline(__always)
  func divert<Target>(to attachment: AnyObject, _ escapingCode: () -> (Target) -> Void) -> Bool {
    let route = unsafeDowncast(attachment, to: ObserverRoute.self)
    guard !route.isImmediate else { return false }
    let code = escapingCode()
    route.send { [isThreadSafe] observer in
      let target = CastCache<Target>().cast(observer) { observer, castsHere in
        if isThreadSafe, !castsHere { Self.sendToMainActor(code, for: observer, along: route) }
        return false
      }
      if let target { code(target) }
    }
    return true
  }

  /// For an observer with immediate delivery. A call on the main actor must not overtake those that were sent there.
  @inlinable @inline(__always)
  func divertToMainActor<Target>(
    _ observer: AnyObject, castsHere: Bool, _ registration: any Registration, _ escapingCode: () -> (Target) -> Void
  ) -> Bool {
    guard isThreadSafe, !castsHere || MainActorScheduler.hasWaitingCall(for: observer) else { return false }
    // By its route, a removal drops the calls that wait.
    if let route = registration.attachIfLive(Self.route(to: observer, by: nil)) {
      Self.sendToMainActor(escapingCode(), for: observer, along: unsafeDowncast(route, to: ObserverRoute.self))
    }
    return true
  }

  @usableFromInline
  static func sendToMainActor<Target>(
    _ code: @escaping (Target) -> Void, for observer: AnyObject, along route: ObserverRoute
  ) {
    route.send(
      { if let target = CastCache<Target>().cast($0) { code(target) } }, by: MainActorScheduler(owner: observer))
  }

  @usableFromInline
  static func route(to observer: AnyObject, by scheduler: (any Scheduler)?) -> ObserverRoute {
    ObserverRoute(observer, scheduler: scheduler) { observer, visit in visit(observer) }
  }

  // A closure that may escape costs an allocation, even on the calls where it does not. The optimiser moves that into
  // a function that is not inlined, but only if the function also calls the closure. `unused` is there to look like
  // such a call. It spares immediate delivery 20 ns.

  @inlinable @inline(never)
  static func boxed<Target>(_ code: @escaping (Target) -> Void, unused: Target? = nil) -> (Target) -> Void {
    if let unused { code(unused) }
    return code
  }

  @inlinable @inline(never)
  static func boxed<Key, Target>(_ code: @escaping (Key, Target) -> Void, key: Key, unused: Target? = nil) -> (Target)
    -> Void
  {
    if let unused { code(key, unused) }
    return { code(key, $0) }
  }

  private func whereTheCallerIs() -> Delivery {
    if MainThread.isOnMainActor { return .mainActor }
    if let queue = OperationQueue.current?.underlyingQueue { return .queue(queue) }
    return .queue(ownQueue.value { DispatchQueue(label: "Observable.ObservableThread") })
  }
}
