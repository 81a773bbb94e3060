/// What a subscription must know of its events before it is connected to them.
@usableFromInline
struct Origin: Sendable {
  @usableFromInline
  struct Traits: OptionSet, Sendable {
    /// The sources promise one call at a time.
    @usableFromInline
    static let serial: Traits = Traits(rawValue: 1 << 0)
    @usableFromInline
    static let ignoresBackpressure: Traits = Traits(rawValue: 1 << 1)
    @usableFromInline
    static let once: Traits = Traits(rawValue: 1 << 2)

    @usableFromInline
    let rawValue: UInt8

    @usableFromInline
    init(rawValue: UInt8) { self.rawValue = rawValue }
  }

  var traits: Traits
  /// Few subscriptions need them, and there may be very many.
  let sources: @Sendable () -> [ObjectIdentifier]
}

extension Origin {
  @usableFromInline
  init(_ source: AnyObject, _ traits: Traits = []) {
    self.init(traits: traits) { [identity = ObjectIdentifier(source)] in [identity] }
  }

  @usableFromInline
  func parties(with owner: AnyObject?) -> [ObjectIdentifier] {
    sources() + (owner.map { [ObjectIdentifier($0)] } ?? [])
  }

  /// The scheduler of `subscribeOnMain`.
  @usableFromInline
  func eagerMainScheduler(for owner: AnyObject?) -> MainActorScheduler {
    MainActorScheduler(parties: parties(with: owner), shortcut: traits.contains(.serial) ? .unlessNested : .always)
  }
}
