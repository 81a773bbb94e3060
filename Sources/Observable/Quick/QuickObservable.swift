/// What ``RepeatObservable`` and ``OneTimeObservable`` share. Conform to one of them, or to ``QuickObservable``.
public protocol CatchUpObservable {
  /// What is reported.
  associatedtype Item

  /// Holds the observers. Report through it.
  var observer: AnyObserver<Item> { get }

  /// Called on each add, so that the conformer can give its current value to the newcomer alone.
  ///
  /// That value uses up a one-time observer. By default this does nothing. An implementation that reports at once
  /// need not write `@escaping`.
  func update(_ report: @escaping (ReportResult<Item>) -> Void)
}

extension CatchUpObservable {
  /// Gives the newcomer nothing.
  public func update(_ report: (ReportResult<Item>) -> Void) {}
}

/// A type that offers its reports to observers for as long as they live.
public protocol RepeatObservable: CatchUpObservable {
  /// Calls `report` with `observer`, which is held weakly, and each report, on the thread that reports.
  func add<Owner: AnyObject>(observer: Owner, report: @escaping (Owner, ReportResult<Item>) -> Void)
}

extension RepeatObservable {
  /// Sets a repeating observer, and then lets it catch up.
  public func add<Owner: AnyObject>(observer: Owner, report: @escaping (Owner, ReportResult<Item>) -> Void) {
    update(self.observer.set(observer: observer, report: report))
  }
}

/// A type that offers one report to each closure.
public protocol OneTimeObservable: CatchUpObservable {
  /// Calls `report` once, on the thread that reports.
  func add(report: @escaping (ReportResult<Item>) -> Void)
}

extension OneTimeObservable {
  /// Sets a one-time observer, and then lets it catch up.
  public func add(report: @escaping (ReportResult<Item>) -> Void) { update(observer.set(report: report)) }
}

/// A type that takes both repeating and one-time observers.
public protocol QuickObservable: RepeatObservable, OneTimeObservable {}
