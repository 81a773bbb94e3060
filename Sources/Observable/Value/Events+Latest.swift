extension Events {
  /// A value that is always the latest of these events, and `initial` until the first.
  ///
  /// It subscribes at once, and stays subscribed while the result is held or followed. When the source ends, it keeps the
  /// last value, and its own subscriptions end.
  public func latest(initial: Value) -> ReadOnlyValue<Value> {
    let box = ObservableValue(initial)
    let token = subscribe { [end = Finally(box.finish)] in
      box.value = $0
      extendLifetime(end)
    }
    // A transform lives exactly as long as its value is held or followed.
    return box.map { value in withExtendedLifetime(token) { value } }
  }
}
