/// Any ``QuickObserver`` of an item type. It keeps the one that it wraps alive, and shares its observers.
public final class AnyObserver<Item>: QuickObserver {
  /// A closure that takes one report.
  public typealias Report = (ReportResult<Item>) -> Void

  /// The wrapped object, which holds the observers.
  public var observers: any QuickObserver<Item>

  /// Wraps a quick observer.
  public init<Base: QuickObserver>(_ base: Base) where Base.Item == Item { observers = base }

  /// Sets a repeating observer on the wrapped object.
  @discardableResult
  public func set<Owner: AnyObject>(observer: Owner, report: @escaping (Owner, ReportResult<Item>) -> Void) -> Report {
    observers.set(observer: observer, report: report)
  }

  /// Sets a one-time observer on the wrapped object.
  @discardableResult
  public func set(report: @escaping Report) -> Report { observers.set(report: report) }

  /// Reports to the wrapped object's observers.
  public func report(result: ReportResult<Item>) { observers.report(result: result) }

  /// Reports an item to the wrapped object's observers.
  public func report(_ item: Item) { observers.report(item) }

  /// Reports an error to the wrapped object's observers.
  public func report(error: any Error) { observers.report(error: error) }
}
