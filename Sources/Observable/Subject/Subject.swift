import Synchronization

/// The textbook observer pattern: a list of weak observers, each of which gets every notification.
///
/// Any thread may use a subject, from a handler too. Handlers run on the sender's thread unless a ``Delivery`` says
/// otherwise. The compiler does not check what they touch, so the class is not `Sendable`.
public final class Subject {
  private let table: ObserverTable<any SubjectNotification>
  /// The serials of the registrations that were disposed of since the last send.
  private let gaps: Guarded<Set<Int>> = Guarded([])
  private let hasGaps: Atomic<Bool> = Atomic(false)

  /// Makes a subject with no observers.
  public init(backend: Backend = .default) { table = ObserverTable(backend: backend) }

  /// Appends an observer, which is held weakly. Adding it again changes only its delivery.
  public func add(observer: any Observer, delivery: Delivery = .immediate) {
    let scheduler = delivery.scheduler(for: observer)
    func add<Concrete: Observer>(_ observer: Concrete) {
      let route = Route<any SubjectNotification>(observer, scheduler: scheduler) { ($0 as! Concrete).notify(with: $1) }
      let entry = Entry<any SubjectNotification>(owner: observer, attachment: route) { observer, notification in
        if route.isImmediate { observer.notify(with: notification) } else { route.send(notification) }
      }
      (table.addUnique(entry) as! Route<any SubjectNotification>?)?.reroute(to: scheduler)
    }
    add(observer)
  }

  /// Removes an observer now. Later indices close up, unless it was disposed already.
  public func remove(observer: any Observer) {
    Route<any SubjectNotification>.cancel(table.remove(Selection(owner: observer)))
  }

  /// Silences an observer now. Its index reads `nil`, and later indices stay, until the next send.
  public func dispose(observer: any Observer) {
    guard let serial = table.rows(Selection(owner: observer)).last?.registration.serial else { return }
    gaps.withLock {
      $0.insert(serial)
      hasGaps.store(true, ordering: .relaxed)
    }
    remove(observer: observer)
  }

  /// Notifies every observer, in order. Those with immediate delivery have been called when this returns.
  public func send(notification: any SubjectNotification) {
    if hasGaps.load(ordering: .relaxed) {
      gaps.withLock {
        $0 = []
        hasGaps.store(false, ordering: .relaxed)
      }
    }
    table.send(notification)
    extendLifetime(self)  // An observer may release the last other reference.
  }

  /// The observer at an index, or `nil` if the index is out of range or its observer was disposed or has died.
  ///
  /// - Complexity: O(*n* log *n*) in the observers.
  public subscript(index: Int) -> (any Observer)? {
    let positions = positions
    return positions.indices.contains(index) ? positions[index] as? any Observer : nil
  }

  /// An observer's index, or `nil` if it is not observing.
  ///
  /// - Complexity: O(*n* log *n*) in the observers.
  public subscript(observer: any Observer) -> Int? { positions.firstIndex { $0 === observer } }

  /// How many observers are alive and not disposed. Counting them takes O(*n* log *n*).
  public var observerCount: Int { positions.count { $0 != nil } }

  /// The observers, with `nil` for a gap and for a dead one that no send has found yet.
  private var positions: [AnyObject?] {
    let registrations = table.rows().map(\.registration)
    var owners = Dictionary(uniqueKeysWithValues: registrations.map { ($0.serial, $0.owner) })
    for serial in gaps.withLock({ $0 }) { owners[serial] = .some(nil) }
    return owners.sorted { $0.key < $1.key }.map(\.value)
  }
}
