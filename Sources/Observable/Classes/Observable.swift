/// An object that notifies whichever of its observers conform to a type that the notification names.
///
/// Subclass ``ObservableClass``, ``ObservableThreadSafeClass`` or ``ObservableThread`` to get an implementation. A type
/// of your own conforms by writing the single forms of add and remove, and ``withObservers(_:)``.
public protocol Observable: AnyObject {
  /// Adds an observer, which is held weakly. Adding it again keeps its place.
  func addObserver(_ observer: AnyObject)

  /// Adds each observer in turn.
  func addObserver(_ observers: [AnyObject])

  /// Removes an observer, if it was added.
  func removeObserver(_ observer: AnyObject)

  /// Removes each observer in turn.
  func removeObserver(_ observers: [AnyObject])

  /// Calls `code` with each observer that is a `T`, in the order in which they were added.
  func withObservers<T>(@_implicitSelfCapture _ code: @escaping (T) -> Void)
}

extension Observable {
  /// Adds each observer in turn.
  public func addObserver(_ observers: [AnyObject]) {
    for observer in observers { addObserver(observer) }
  }

  /// Removes each observer in turn.
  public func removeObserver(_ observers: [AnyObject]) {
    for observer in observers { removeObserver(observer) }
  }
}
