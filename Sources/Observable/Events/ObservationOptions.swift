/// What an observer gets besides later changes.
public struct ObservationOptions: OptionSet, Sendable, Hashable {
  /// The options as bits.
  public let rawValue: Int

  /// Makes options from their bits.
  public init(rawValue: Int) { self.rawValue = rawValue }

  /// The observer is first given the current value.
  public static let initial: ObservationOptions = ObservationOptions(rawValue: 1 << 0)
}
