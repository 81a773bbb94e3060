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

  /// Those of the same rows, for a caller that needs no handles.
  func attachments(_ selection: Selection) -> [AnyObject]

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
