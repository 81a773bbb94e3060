import Foundation
import Synchronization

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
  private let ownQueue: AtomicLazyReference<DispatchQueue> = AtomicLazyReference()

  #if !canImport(Combine)
    private let lazyPublisher: AtomicLazyReference<ChangePublisher> = AtomicLazyReference()

    var publisher: ChangePublisher {
      lazyPublisher.load() ?? lazyPublisher.storeIfNil(ChangePublisher(backend: backend))
    }
  #endif

  init(backend: Backend, delivery: Delivery?) {
    table = ObserverTable(backend: backend)
    self.backend = backend
    defaultDelivery = delivery
  }

  func add<Key>(_ observer: AnyObject, at key: TableKey<Key> = TableKey<Never>.unkeyed, delivery: Delivery?) {
    let delivery = delivery ?? defaultDelivery ?? whereTheCallerIs()
    table.add(Entry(owner: observer, courier: delivery.courier, kind: .unique), at: key)
  }

  func removeAll() { table.existing?.removeAll() }

  @inlinable @inline(__always)
  func notify<Target>(_ code: @escaping (Target) -> Void) {
    table.forEachOwner(at: TableKey<Never>.unkeyed, now: code, later: { code })
  }

  @inlinable @inline(__always)
  func notify<Target, Key: Hashable>(key: Key, _ code: @escaping (Key, Target) -> Void) {
    table.forEachOwner(at: .erased(key), now: { code(key, $0) }, later: { { code(key, $0) } })
  }

  private func whereTheCallerIs() -> Delivery {
    if MainCourier.isCurrent { return .mainActor }
    if let queue = OperationQueue.current?.underlyingQueue { return .queue(queue) }
    return .queue(ownQueue.load() ?? ownQueue.storeIfNil(DispatchQueue(label: "Observable.ObservableThread")))
  }
}
