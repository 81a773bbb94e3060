import Synchronization

/// The textbook observer pattern: a list of weak observers, each of which gets every notification.
///
/// Any thread may use a subject, from a callback too. Callbacks run on the sender's thread unless a ``Delivery`` says
/// otherwise. The compiler does not check what they touch, so the class is not `Sendable`.
public final class Subject {
  private let table: ObserverTable<any SubjectNotification>
  private let hasGaps: Atomic<Bool> = Atomic(false)

  /// Makes a subject with no observers.
  public init(backend: Backend = .default) { table = ObserverTable(backend: backend) }

  /// Appends an observer, which is held weakly. Adding it again changes only its delivery.
  public func add(observer: any Observer, delivery: Delivery = .immediate) {
    func add<Concrete: Observer>(_ observer: Concrete) {
      table.add(Entry(owner: observer, courier: delivery.courier, kind: .unique) { $0.notify(with: $1) })
    }
    add(observer)
  }

  /// Removes an observer now. Later indices close up, unless it was disposed already.
  public func remove(observer: any Observer) { table.remove(observer) }

  /// Silences an observer now. Its index reads `nil`, and later indices stay, until the next send.
  public func dispose(observer: any Observer) {
    table.remove(observer, leavingGap: true)
    hasGaps.store(true, ordering: .releasing)
  }

  /// Notifies every observer, in order. Those with immediate delivery have been called when this returns.
  public func send(notification: any SubjectNotification) {
    if hasGaps.load(ordering: .relaxed), hasGaps.exchange(false, ordering: .acquiring) { table.existing?.closeGaps() }
    table.send(notification)
    extendLifetime(self)  // An observer may release the last other reference.
  }

  /// The observer at an index, or `nil` if the index is out of range or its observer was disposed or has died.
  ///
  /// - Complexity: O(*n*) in the observers.
  public subscript(index: Int) -> (any Observer)? {
    let positions = table.existing?.positions ?? []
    return positions.indices.contains(index) ? positions[index] as? any Observer : nil
  }

  /// An observer's index, or `nil` if it is not observing.
  ///
  /// - Complexity: O(*n*) in the observers.
  public subscript(observer: any Observer) -> Int? { table.existing?.positions.firstIndex { $0 === observer } }

  /// How many observers are alive and not disposed. Counting them takes O(*n*).
  public var observerCount: Int { table.count() }
}
