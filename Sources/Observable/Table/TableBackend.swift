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

/// What both backends do for writers. Notification is not here: ``ObserverTable`` calls each backend's own
/// directly, so that it specialises in the client.
protocol TableBackend {
  var identity: ObjectIdentity { get }

  /// Does nothing if the table is closed.
  func add(_ entry: LentEntry, at key: UntypedKey?) -> Handle

  /// If the owner is under the key already, that registration only gains the attachment. If it had one, it keeps
  /// that, which is returned.
  func addUnique(_ entry: LentEntry, at key: UntypedKey?) -> AnyObject?

  /// Returns the attachments of what it removed.
  func remove(_ selection: Selection) -> [AnyObject]

  /// Those not cancelled, with dead owners that nothing has found yet. In no order.
  func rows(_ selection: Selection) -> [Row]

  /// Ends a key's registrations, each once what was sent before has reached it. The key may be used again.
  func end(at key: UntypedKey)

  /// Ends every registration so. Later sends and adds do nothing.
  func close()

  /// Begins by reporting the keys that are there. Call it once.
  func watch(_ watcher: any KeyWatcher)

  /// Keeps the object until the notifications that are under way have ended.
  func holdDuringWalks(_ object: AnyObject)

  /// Removes the key's dead owners first.
  func count(at key: UntypedKey?) -> Int

  /// Removes all dead owners first.
  func counts() -> TableCounts
}
