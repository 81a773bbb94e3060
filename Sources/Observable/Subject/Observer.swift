/// An object that a ``Subject`` notifies.
public protocol Observer: AnyObject {
  /// Receives one notification: on the sender's thread, unless the observer was added with another ``Delivery``.
  func notify(with notification: any SubjectNotification)
}

/// What a ``Subject`` sends.
public protocol SubjectNotification: AnyObject {
  /// Whatever the sender wants its observers to have.
  var data: Any? { get }
}
