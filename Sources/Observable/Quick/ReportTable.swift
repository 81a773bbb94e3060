/// The observers of a ``QuickObserver``, in the order in which they were set.
///
/// Any thread may set and report. The compiler does not check what the closures touch, so the class is not `Sendable`.
public final class ReportTable<Item> {
  fileprivate let table: ObserverTable<ReportResult<Item>>

  /// Makes a table with no observers.
  public init(backend: Backend = .default) { table = ObserverTable(backend: backend) }

  /// How many observers are live. Counting them takes O(*n*).
  public var count: Int { table.count() }

  /// Whether no observer is live.
  public var isEmpty: Bool { count == 0 }

  /// Removes all the closures that were set for an observer.
  public func remove(observer: AnyObject) { table.remove(Selection(owner: observer)) }

  /// Removes every observer.
  public func removeAll() { table.remove(Selection()) }

  fileprivate func add(_ entry: Entry<ReportResult<Item>>) -> (ReportResult<Item>) -> Void {
    let registration = table.add(entry).registration
    return { registration?.send($0) }
  }

  fileprivate func addOnce(_ report: @escaping (ReportResult<Item>) -> Void) -> (ReportResult<Item>) -> Void {
    let subscription = Subscription(owner: nil)
    let registration = subscription.register(subscription.first(into: Sink(report)), in: table)
    return { registration?.send($0) }
  }
}

extension QuickObserver where Storage == ReportTable<Item> {
  /// Adds a repeating observer to the table.
  @discardableResult
  public func set<Owner: AnyObject>(observer: Owner, report: @escaping (Owner, ReportResult<Item>) -> Void) -> Report {
    observers.add(Entry(owner: observer, handler: report))
  }

  /// Adds a one-time observer to the table.
  @discardableResult
  public func set(report: @escaping Report) -> Report { observers.addOnce(report) }

  /// Reports to the table's observers, in order.
  public func report(result: ReportResult<Item>) {
    let observers = observers
    observers.table.send(result)
    extendLifetime(observers)  // A closure may release the last other reference.
  }
}
