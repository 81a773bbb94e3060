/// The Dispatch backend: plain Swift under one lock, which is never held while a callback or a `deinit` runs.
@usableFromInline
final class DispatchTable: @unchecked Sendable {
  private let lock: Lock = Lock()
  @exclusivity(unchecked) private var state: DispatchState = DispatchState()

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

extension DispatchTable: TableBackend {
  var identity: ObjectIdentity { UInt(bitPattern: ObjectIdentifier(self)) }

  func add(_ entry: LentEntry, at key: UntypedKey?) -> Handle {
    let node = DispatchNode(entry, table: self)
    defer { extendLifetime((node, key)) }
    let isAdded = change { state in
      if !state.isClosed { state.append(node, at: key) }
      return !state.isClosed
    }
    return Handle(isAdded ? node : nil)
  }

  func addUnique(_ entry: LentEntry, at key: UntypedKey?) -> AnyObject? {
    let node = DispatchNode(entry, table: self)
    defer { extendLifetime((node, key)) }
    return change { state in
      // A dead node with this address belonged to another object, and goes now: the allocator may hand out one address
      // again and again.
      if let twin = state.nodes(Selection(scope: .key(key), owner: entry.owner?.takeUnretainedValue())).first,
        !state.removeIfDead(twin)
      {
        defer { twin.attach(node.attachment) }
        return twin.attachment
      }
      if !state.isClosed { state.append(node, at: key) }
      return nil
    }
  }

  func remove(_ selection: Selection) -> [AnyObject] {
    change { state in
      state.nodes(selection).compactMap { node in
        state.remove(node)
        return node.attachment
      }
    }
  }

  func rows(_ selection: Selection) -> [Row] { edit { $0.nodes(selection).map { ($0, $0.list?.key) } } }

  func end(at key: UntypedKey) {
    change { state in for list in state.lists(in: .key(key)) { state.end(list) } }
  }

  func close() {
    edit { state in
      state.isClosed = true
      for list in state.lists(in: .everything) { state.end(list) }
    }
  }

  func watch(_ watcher: any KeyWatcher) {
    edit { state in
      state.watcher = watcher
      state.aftermath.changedKeys = state.lists(in: .everything).filter { $0.version != nil }.map(\.key)
    }
  }

  func holdDuringWalks(_ object: AnyObject) { edit { $0.cursors.hold(object, on: nil) } }

  func count(at key: UntypedKey?) -> Int {
    edit { state in state.nodes(Selection(scope: .key(key))).count { !state.removeIfDead($0) } }
  }

  func counts() -> TableCounts {
    edit { state in
      state.sweep()
      return state.counts
    }
  }
}
