/// Has one observation called when a wrapped property that its key path reads is set, in whatever object.
///
/// The observation's handler holds it. A path through a branch or another object may read other properties after each
/// change, so each call reads the path through here.
@usableFromInline
final class PathDependencies: @unchecked Sendable {
  private struct Property: Hashable {
    let store: ObjectIdentifier
    let keyPath: AnyKeyPath
  }

  /// The attachment of the registrations that are made here, which are no observations of their own.
  private static let mark: Guarded<Void> = Guarded(())

  private let object: Weak
  private let observer: Weak
  /// The observation is registered under this already.
  private let own: Property
  private let state: Guarded<(observation: (any Registration)?, links: [Property: any Registration])> = Guarded(
    (nil, [:]))

  /// Fails if the path has read no wrapped property but itself.
  @usableFromInline
  init?(
    _ reads: [PropertyReads.Read], along keyPath: AnyKeyPath, of object: AnyObject, store: AnyObject,
    for observer: AnyObject
  ) {
    guard reads.contains(where: { $0.store !== store || $0.property != keyPath }) else { return nil }
    self.object = Weak(object)
    self.observer = Weak(observer)
    own = Property(store: ObjectIdentifier(store), keyPath: keyPath)
  }

  deinit { for link in state.withLock({ $0.links.values }) { link.cancel() } }

  @usableFromInline
  func begin(calling observation: any Registration, after reads: [PropertyReads.Read]) {
    state.withLock { $0.observation = observation }
    depend(on: reads)
  }

  @usableFromInline
  func read<Value>(_ path: () -> Value) -> Value {
    let (value, reads) = PropertyReads.record(path)
    depend(on: reads)
    return value
  }

  private func depend(on reads: [PropertyReads.Read]) {
    guard case (let observation?, let old) = state.withLock({ $0 }), let observer = observer.object else { return }
    let call = Handler.Plain<KeyPathChange> { [weak self] _ in
      if let object = self?.object.object { observation.send(KeyPathChange(object)) }
    }
    var (wanted, new): (Set<Property>, [Property: any Registration]) = ([], [:])
    for (store, keyPath) in reads {
      let property = Property(store: ObjectIdentifier(store), keyPath: keyPath)
      // A store that is gone may have left its address to this one.
      guard property != own, wanted.insert(property).inserted, old[property].map(store.holds) != true else { continue }
      new[property] = store.add(Entry(watching: observer, attachment: Self.mark, handler: call), at: keyPath)
    }
    let spent = state.withLock { state in
      let spent = state.links.filter { !wanted.contains($0.key) || new[$0.key] != nil }
      state.links = state.links.filter { spent[$0.key] == nil }.merging(new) { $1 }
      return spent
    }
    for link in spent.values { link.cancel() }
  }
}
