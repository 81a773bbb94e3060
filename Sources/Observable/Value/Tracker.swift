internal import Observation

/// Stands for a box in Observation. A box has one only once it has been tracked.
@usableFromInline
final class Tracker: Sendable {
  private final class Subject: Observation.Observable, Sendable {
    var value: Void { () }
  }

  private let registrar: ObservationRegistrar = ObservationRegistrar()
  private let subject: Subject = Subject()

  func valueWillBeRead() { registrar.access(subject, keyPath: \.value) }

  /// It is told after the change, not before, so that whoever reads again in response cannot get the old value.
  @usableFromInline
  func valueDidChange() { registrar.withMutation(of: subject, keyPath: \.value) {} }
}
