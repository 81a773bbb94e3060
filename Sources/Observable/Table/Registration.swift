/// A handle to one registration. It keeps neither the handler nor the owner alive.
@usableFromInline
protocol Registration: AnyObject, Sendable {
  /// Equal for two handles exactly when they are to the same registration.
  var identity: ObjectIdentity { get }
  var tableIdentity: ObjectIdentity { get }
  /// Rises in the order of adding, within a table.
  var serial: Int { get }
  /// Absent if there never was one, or it has died.
  var owner: AnyObject? { get }
  var attachment: AnyObject? { get }

  func cancel()

  /// Gives it this attachment, unless it has one. Returns the one that it keeps, or `nil` if it is cancelled.
  func attachIfLive(_ attachment: AnyObject) -> AnyObject?

  /// Keeps the object until the calls of the handler that are under way have ended.
  func holdDuringCalls(_ object: AnyObject)

  /// After `cancel`: releases the handler now, unless a walk is in the way.
  func releaseHandlerIfIdle()

  /// Offers a quicker handler that does the same, which a backend may take. Nobody may be notifying the table.
  func shortenHandler(to handler: Handler)

  /// Notifies this registration alone. `Message` must be its table's.
  func send<Message>(_ message: Message)
}

/// The address of an object of either backend.
@usableFromInline
typealias ObjectIdentity = UInt

/// Some of a table's registrations: those in a scope, and of one owner unless that is absent.
struct Selection {
  enum Scope {
    case key(UntypedKey?)
    /// All but the unkeyed ones.
    case everyKey
    case everything
  }

  let scope: Scope
  /// Whoever selects keeps it alive, so that no other object gets its address meanwhile.
  let owner: ObjectIdentifier?

  init(scope: Scope = .everything, owner: AnyObject? = nil) {
    (self.scope, self.owner) = (scope, owner.map { ObjectIdentifier($0) })
  }
}

typealias Row = (registration: any Registration, key: AnyKeyBox?)

/// Registrations of ended keys count as neither.
struct TableCounts {
  var registrations: Int = 0
  var keys: Int = 0
}

/// Hears, under no lock, each time that a key gains its first registration or loses its last. `nil` stands for the
/// unkeyed list. Racing writers may report out of order. It is released after its last call, once the table has closed.
protocol KeyWatcher: AnyObject {
  func keyDidChange(_ key: AnyKeyBox?)
}
