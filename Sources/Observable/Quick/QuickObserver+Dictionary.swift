import Foundation

/// The dictionary belongs to the conformer and to one thread. It promises only re-entrancy and weak observers.
extension QuickObserver where Storage == [UUID: (ReportResult<Item>) -> Void] {
  /// Adds a repeating observer to the dictionary. The first report after its death removes it.
  @discardableResult
  public func set<Owner: AnyObject>(observer: Owner, report: @escaping (Owner, ReportResult<Item>) -> Void) -> Report {
    let id = UUID()
    return store(at: id) { [weak self, weak observer] result in
      if let observer { report(observer, result) } else { self?.discard(id) }
    }
  }

  /// Adds a one-time observer to the dictionary.
  @discardableResult
  public func set(report: @escaping Report) -> Report {
    let id = UUID()
    return store(at: id) { [weak self] result in
      self?.discard(id)
      report(result)
    }
  }

  /// Reports to the dictionary's observers, in no order.
  public func report(result: ReportResult<Item>) {
    let nested = NestedCall()
    defer { nested.end() }
    for id in Array(observers.keys) { call(id, with: result) }
  }

  private func store(at id: UUID, _ report: @escaping Report) -> Report {
    observers[id] = report
    return { [weak self] in self?.call(id, with: $0) }
  }

  // In these two, the access to the dictionary is over before the closure is called or released.

  private func call(_ id: UUID, with result: ReportResult<Item>) {
    guard let report = observers[id] else { return }
    report(result)
  }

  private func discard(_ id: UUID) {
    let removed = observers.removeValue(forKey: id)
    extendLifetime(removed)
  }
}
