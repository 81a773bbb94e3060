/// A handle to one registration. It keeps neither the handler nor the owner alive.
@usableFromInline
protocol Registration: AnyObject, Sendable {
  /// Equal for two handles exactly when they are to the same registration.
  var identity: ObjectIdentity { get }
  var tableIdentity: ObjectIdentity { get }

  func cancel()

  /// After `cancel`, waits until no thread is in the handler. Not for use inside a callback.
  func waitForCalls()

  /// Notifies this registration alone. `Message` must be its table's.
  func send<Message>(_ message: Message)
}

/// The address of an object of either backend.
@usableFromInline
typealias ObjectIdentity = UInt

/// What both backends do for writers. Notification is not here: ``ObserverTable`` calls each backend's own
/// directly, so that it specialises in the client.
protocol TableBackend {
  var identity: ObjectIdentity { get }

  /// Returns `nil` if the entry is unique or the table is closed.
  func add(_ entry: UntypedEntry, at key: UntypedKey?) -> (any Registration)?

  /// A gap keeps the registration's position until ``closeGaps()``.
  func remove(_ owner: AnyObject, at key: UntypedKey?, leavingGap: Bool)
  func removeFromAllKeys(_ owner: AnyObject)
  func removeAll()
  func closeGaps()

  /// Ends every registration once what was sent before has reached it. Later sends and adds do nothing.
  func close()

  func count(at key: UntypedKey?) -> Int
  var totalCount: Int { get }
  var keyCount: Int { get }

  /// The owners of the unkeyed list, with `nil` for a gap and for a dead owner that has not gone yet.
  var positions: [AnyObject?] { get }

  /// Every live registration, oldest first.
  var registrations: [any Registration] { get }
}
