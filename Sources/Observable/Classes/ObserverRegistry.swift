import Foundation

/// The observers of any of the six classes, which are thin faces on this.
///
/// A callback may release the last other reference to the class, so a class that notifies extends its own lifetime.
@usableFromInline
struct ObserverRegistry: ~Copyable {
  @usableFromInline
  let table: ObserverTable<Never>
  private let backend: Backend
  /// Absent where observers are called where they were added.
  private let defaultDelivery: Delivery?
  private let ownQueue: LazyReference<DispatchQueue> = LazyReference()

  #if !canImport(Combine)
    private let lazyPublisher: LazyReference<ChangePublisher> = LazyReference()

    var publisher: ChangePublisher {
      lazyPublisher.value { ChangePublisher(backend: backend) }
    }
  #endif

  init(backend: Backend, delivery: Delivery?) {
    table = ObserverTable(backend: backend)
    self.backend = backend
    defaultDelivery = delivery
  }

  @inlinable @inline(__always)
  func add<Key>(_ observer: AnyObject, at key: TableKey<Key> = TableKey<Never>.unkeyed, delivery: Delivery?) {
    table.add(Entry(observer: observer, courier: courier(for: delivery)), at: key)
  }

  @usableFromInline
  func courier(for delivery: Delivery?) -> (any Courier)? {
    (delivery ?? defaultDelivery ?? whereTheCallerIs()).courier
  }

  @inlinable @inline(__always)
  func notify<Target>(_ code: @escaping (Target) -> Void) {
    table.forEachOwner(at: TableKey<Never>.unkeyed, now: code, later: { Self.boxed(code) })
  }

  @inlinable @inline(__always)
  func notify<Target, Key: Hashable>(key: Key, _ code: @escaping (Key, Target) -> Void) {
    table.forEachOwner(at: .erased(key), now: { code(key, $0) }, later: { Self.boxed(code, key: key) })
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
    if MainCourier.isCurrent { return .mainActor }
    if let queue = OperationQueue.current?.underlyingQueue { return .queue(queue) }
    return .queue(ownQueue.value { DispatchQueue(label: "Observable.ObservableThread") })
  }
}
