/// Where in a table a registration lives.
@usableFromInline
enum TableKey<Key: Hashable> {
  case unkeyed
  /// Matches with `==`. All keys of the table are then of this one type.
  case exact(Key)
  /// Matches keys of any type, as `AnyHashable` does.
  case erased(Key)
}

/// A stored closure.
@usableFromInline
enum Handler<Message> {
  case plain((Message) -> Void)
  /// Is handed the registration's owner.
  case owned((AnyObject, Message) -> Void)
}

/// What a table is asked to add.
@usableFromInline
struct Entry<Message> {
  @usableFromInline
  enum Kind {
    case repeating
    case once
    /// If the owner is under the key already, only its courier changes.
    case unique
  }

  /// Held weakly. Present exactly when the handler is not `.plain`.
  var owner: AnyObject?
  /// Absent where the sender brings the closure, as in `withObservers`.
  var handler: Handler<Message>?
  /// Absent for immediate delivery.
  var courier: (any Courier)?
  var kind: Kind = .repeating
}

/// Takes a call away from the sender, to run it somewhere else.
@usableFromInline
protocol Courier: AnyObject, Sendable {
  func deliver(_ call: @escaping () -> Void)
}

/// A handle to one registration. It keeps neither the handler nor the owner alive.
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
typealias ObjectIdentity = UInt

/// What both backends do for writers. Notification is not here: ``ObserverTable`` calls each backend's own
/// directly, so that it specialises in the client.
protocol TableBackend {
  var identity: ObjectIdentity { get }

  /// Returns `nil` if the entry is unique or the table is closed.
  func add<Key, Message>(_ entry: Entry<Message>, at key: TableKey<Key>) -> (any Registration)?

  /// A gap keeps the registration's position until ``closeGaps()``.
  func remove<Key>(_ owner: AnyObject, at key: TableKey<Key>, leavingGap: Bool)
  func removeFromAllKeys(_ owner: AnyObject)
  func removeAll()
  func closeGaps()

  /// Ends every registration once what was sent before has reached it. Later sends and adds do nothing.
  func close()

  func count<Key>(at key: TableKey<Key>) -> Int
  var totalCount: Int { get }
  var keyCount: Int { get }

  /// The owners of the unkeyed list, with `nil` for a gap and for a dead owner that has not gone yet.
  var positions: [AnyObject?] { get }

  /// Every live registration, oldest first.
  var registrations: [any Registration] { get }
}
