/// What an ``Events`` listens to: a source, or an operator on one.
@usableFromInline
protocol EventSource<Event>: Sendable {
  associatedtype Event: Sendable

  var origin: Origin { get }

  /// Makes the feeders for one subscription. Every call makes new state for the operators.
  func connect(_ sink: Sink<Event>, _ wiring: inout Wiring)

  /// Whether a handler can lie in the source's table itself, with nothing between.
  var isDirect: Bool { get }

  /// For a direct source.
  func add(_ entry: Entry<Event>) -> Handle
}

extension EventSource {
  @inlinable
  var isDirect: Bool { false }

  @usableFromInline
  func add(_ entry: Entry<Event>) -> Handle { preconditionFailure("Not a direct source") }
}

/// The sources behind some events.
@usableFromInline
struct Origin: Sendable {
  var sources: [ObjectIdentifier]
  /// Whether they promise one call at a time.
  var isSerial: Bool = false
}

extension Origin {
  @usableFromInline
  init(_ source: AnyObject, isSerial: Bool = false) {
    self.init(sources: [ObjectIdentifier(source)], isSerial: isSerial)
  }

  @usableFromInline
  func parties(with owner: AnyObject?) -> [ObjectIdentifier] { sources + (owner.map { [ObjectIdentifier($0)] } ?? []) }

  /// The courier of `subscribeOnMain`.
  @usableFromInline
  func eagerMainCourier(for owner: AnyObject?) -> MainCourier {
    MainCourier(parties: parties(with: owner), shortcut: isSerial ? .unlessNested : .always)
  }
}

/// A source that is made of a closure.
@usableFromInline
struct ClosureSource<Value: Sendable>: EventSource {
  @usableFromInline
  let origin: Origin
  private let connection: @Sendable (Sink<Value>, inout Wiring) -> Void

  @usableFromInline
  init(_ origin: Origin, connect: @escaping @Sendable (Sink<Value>, inout Wiring) -> Void) {
    (self.origin, connection) = (origin, connect)
  }

  @usableFromInline
  func connect(_ sink: Sink<Value>, _ wiring: inout Wiring) { connection(sink, &wiring) }
}
