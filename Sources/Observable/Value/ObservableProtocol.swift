/// A value that tells its subscribers when it is set. ``ObservableValue`` is the implementation.
public protocol ObservableProtocol<Value> {
  /// The type of the value.
  associatedtype Value

  /// The current value.
  var value: Value { get set }

  /// Calls `block` with each later change, until the owner, which is held weakly, dies or is unsubscribed.
  func subscribe(
    _ owner: AnyObject, options: ObservationOptions,
    block: @escaping @Sendable (_ newValue: Value, _ oldValue: Value) -> Void)

  /// Ends all of the owner's subscriptions.
  func unsubscribe(_ owner: AnyObject)
}

extension ObservableProtocol {
  /// Subscribes with no options.
  public func subscribe(_ owner: AnyObject, block: @escaping @Sendable (_ newValue: Value, _ oldValue: Value) -> Void) {
    subscribe(owner, options: [], block: block)
  }
}
