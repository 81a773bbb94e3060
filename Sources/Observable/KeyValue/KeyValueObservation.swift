/// Names one observation, for ``KeyValueObservable/removeObservation(_:)``.
///
/// It keeps neither the observer nor the observed object alive, and dropping it cancels nothing.
public struct KeyValueObservation: Hashable, Sendable {
  let registration: any Registration

  @usableFromInline
  init(_ registration: any Registration) { self.registration = registration }

  /// Whether both name the same observation.
  public static func == (left: KeyValueObservation, right: KeyValueObservation) -> Bool {
    left.registration.identity == right.registration.identity
  }

  /// Hashes the observation's identity.
  public func hash(into hasher: inout Hasher) { hasher.combine(registration.identity) }
}
