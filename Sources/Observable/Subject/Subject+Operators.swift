infix operator --= : AssignmentPrecedence

extension Subject {
  /// Appends an observer, as ``add(observer:delivery:)`` does.
  public static func += (subject: Subject, observer: any Observer) { subject.add(observer: observer) }

  /// Appends each observer in turn.
  public static func += (subject: Subject, observers: [any Observer]) {
    for observer in observers { subject.add(observer: observer) }
  }

  /// Removes an observer, as ``remove(observer:)`` does.
  public static func --= (subject: Subject, observer: any Observer) { subject.remove(observer: observer) }

  /// Removes each observer in turn.
  public static func --= (subject: Subject, observers: [any Observer]) {
    for observer in observers { subject.remove(observer: observer) }
  }

  /// Disposes of an observer, as ``dispose(observer:)`` does.
  public static func -= (subject: Subject, observer: any Observer) { subject.dispose(observer: observer) }

  /// Disposes of each observer in turn.
  public static func -= (subject: Subject, observers: [any Observer]) {
    for observer in observers { subject.dispose(observer: observer) }
  }

  /// Sends a notification, as ``send(notification:)`` does.
  public static func ~> (subject: Subject, notification: any SubjectNotification) {
    subject.send(notification: notification)
  }

  /// Sends each notification to every observer before the next.
  public static func ~> (subject: Subject, notifications: [any SubjectNotification]) {
    for notification in notifications { subject.send(notification: notification) }
  }
}
