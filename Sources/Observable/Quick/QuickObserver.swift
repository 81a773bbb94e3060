/// What a ``QuickObserver`` reports: an item or an error.
public typealias ReportResult<Item> = Result<Item, any Error>

/// An object that reports items and errors to closures.
///
/// A conformer declares its `Item` and one property, and gains the rest:
///
/// ```swift
/// final class Scores: QuickObserver {
///   typealias Item = Int
///   var observers = ReportTable<Int>()
/// }
/// ```
///
/// Closures run on the thread that reports. They may set further observers and report again.
public protocol QuickObserver<Item>: AnyObject {
  /// What is reported.
  associatedtype Item

  /// Where the observers are kept: a ``ReportTable``, or a `[UUID: Report]`, which is for one thread and has no order.
  associatedtype Storage

  /// A closure that takes one report.
  typealias Report = (ReportResult<Item>) -> Void

  /// The observers.
  var observers: Storage { get set }

  /// Calls `report` with `observer` and each later report, errors too, while `observer` lives.
  ///
  /// The observer is held weakly, so the closure should use its first argument and not capture it.
  ///
  /// - Returns: A closure that reports to this observer alone.
  @discardableResult
  func set<Owner: AnyObject>(observer: Owner, report: @escaping (Owner, ReportResult<Item>) -> Void) -> Report

  /// Calls `report` with the next report alone.
  ///
  /// - Returns: A closure that reports to this observer alone, and so uses it up.
  @discardableResult
  func set(report: @escaping Report) -> Report

  /// Gives an item or an error to every observer.
  func report(result: ReportResult<Item>)

  /// Gives an item to every observer.
  func report(_ item: Item)

  /// Gives an error to every observer. Repeating observers stay.
  func report(error: any Error)
}

extension QuickObserver {
  /// Gives an item to every observer.
  public func report(_ item: Item) { report(result: .success(item)) }

  /// Gives an error to every observer. Repeating observers stay.
  public func report(error: any Error) { report(result: .failure(error)) }
}
