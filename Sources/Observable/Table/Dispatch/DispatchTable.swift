/// The Dispatch backend: plain Swift under one lock, which is never held while a handler or a `deinit` runs.
@usableFromInline
final class DispatchTable: @unchecked Sendable {
  private let lock: Lock = Lock()
  @exclusivity(unchecked) private var state: DispatchState = DispatchState()

  var identity: ObjectIdentity { UInt(bitPattern: ObjectIdentifier(self)) }

  /// Every key is boxed, and hashed before the lock is taken.
  @inlinable
  static func untyped<Key>(_ key: TableKey<Key>) -> UntypedKey? {
    func boxed(_ key: some Hashable) -> UntypedKey { UntypedKey(low: hash(of: key), high: 0, box: KeyBox(key)) }
    switch key {
    case .unkeyed: return nil
    case .exact(let key): return UntypedKey(low: hash(ofExact: key), high: 0, box: KeyBox(key))
    case .erased(let key): return hashesAsErased(Key.self) ? boxed(key) : boxed(AnyHashable(erasing: key))
    }
  }

  /// The commonest keys have the hash that their `AnyHashable` has, and making that costs more than all the rest.
  @inlinable @inline(__always)
  static func hashesAsErased<Key>(_: Key.Type) -> Bool {
    Key.self == String.self || (Key.self == Int.self && Int.bitWidth == 64)
  }

  @inlinable @inline(__always)
  static func hash(of key: some Hashable) -> UInt64 { UInt64(truncatingIfNeeded: key.hashValue) }

  /// An exact key meets no other type, so an `Int` can do without SipHash.
  @inlinable @inline(__always)
  static func hash<Key: Hashable>(ofExact key: Key) -> UInt64 {
    guard Key.self == Int.self else { return hash(of: key) }
    let product = (UInt64(truncatingIfNeeded: key as! Int) ^ seed).multipliedFullWidth(by: 0x9E37_79B9_7F4A_7C15)
    return product.high ^ product.low
  }

  @usableFromInline
  static let seed: UInt64 = hash(of: 0)

  /// A walk that calls handlers has a cursor, and must be run.
  @usableFromInline
  func beginWalk(hash: UInt64, callsHandlers: Bool, where matches: (AnyKeyBox) -> Bool) -> DispatchWalk? {
    lock.withLock {
      state.list(hash: hash, where: matches).flatMap { state.beginWalk(in: $0, callsHandlers: callsHandlers) }
    }
  }

  @usableFromInline
  func beginUnkeyedWalk(callsHandlers: Bool) -> DispatchWalk? {
    lock.withLock {
      Unmanaged.passUnretained(state.unkeyed)._withUnsafeGuaranteedRef {
        state.beginWalk(in: $0, callsHandlers: callsHandlers)
      }
    }
  }

  /// Decides under the lock, and acts after it.
  @inline(__always)
  func edit<Result>(_ body: (inout DispatchState) -> Result) -> Result {
    lock.lock()
    let result = body(&state)
    unlockAndAct()
    return result
  }

  /// An edit that adds or removes, and so counts towards the next sweep.
  @inline(__always)
  func change<Result>(_ body: (inout DispatchState) -> Result) -> Result {
    edit { state in
      defer { state.countChange() }
      return body(&state)
    }
  }

  @inline(never)
  private func unlockAndAct() {
    let watcher = state.isClosed ? state.watcher.take() : state.watcher
    var aftermath: DispatchState.Aftermath? = state.aftermath
    state.aftermath = DispatchState.Aftermath()
    lock.unlock()
    aftermath!.owners = []
    for key in aftermath!.changedKeys { watcher?.keyDidChange(key) }
    Teardown.release(&aftermath)
  }
}
