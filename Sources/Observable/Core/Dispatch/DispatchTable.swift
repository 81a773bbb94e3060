/// The Dispatch backend: plain Swift under one lock, which is never held while a callback or a `deinit` runs.
@usableFromInline
final class DispatchTable: @unchecked Sendable {
  private let lock: DispatchLock = DispatchLock()
  @exclusivity(unchecked) private var state: DispatchState = DispatchState()

  /// Every key is boxed, and hashed before the lock is taken.
  @inlinable
  static func untyped<Key>(_ key: TableKey<Key>) -> UntypedKey? {
    func boxed(_ key: some Hashable) -> UntypedKey { UntypedKey(low: hash(of: key), high: 0, box: KeyBox(key)) }
    switch key {
    case .unkeyed: return nil
    case .exact(let key): return boxed(key)
    case .erased(let key): return boxed(AnyHashable(erasing: key))
    }
  }

  @inlinable @inline(__always)
  static func hash(of key: some Hashable) -> UInt64 { UInt64(truncatingIfNeeded: key.hashValue) }

  /// Decides under the lock, and releases what was discarded after it.
  @inline(__always)
  func edit<Result>(_ body: (inout DispatchState) -> Result) -> Result {
    lock.lock()
    let result = body(&state)
    if state.discarded.isEmpty { lock.unlock() } else { unlockAndRelease() }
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
  private func unlockAndRelease() {
    let discarded = state.discarded
    state.discarded = []
    lock.unlock()
    extendLifetime(discarded)
  }
}

extension DispatchTable: TableBackend {
  var identity: ObjectIdentity { UInt(bitPattern: ObjectIdentifier(self)) }

  func add(_ entry: UntypedEntry, at key: UntypedKey?) -> (any Registration)? {
    let node = DispatchNode(entry, table: self)
    defer { extendLifetime((node, key)) }
    return change { state in
      guard !state.isClosed else { return nil }
      if entry.kind == .unique, let twin = state.liveNode(of: node.ownerIdentity!, at: key) {
        swap(&twin.courier, &node.courier)
        return nil
      }
      state.append(node, to: state.list(for: key) ?? state.makeList(key: key!.box!, hash: key!.low))
      return entry.kind == .unique ? nil : node
    }
  }

  func remove(_ owner: AnyObject, at key: UntypedKey?, leavingGap: Bool) {
    change { state in
      guard let list = state.list(for: key) else { return }
      for node in state.nodes(of: ObjectIdentifier(owner), in: list) {
        if leavingGap { state.cancel(node) } else { state.remove(node) }
      }
    }
  }

  func removeFromAllKeys(_ owner: AnyObject) {
    change { state in
      for node in state.nodes(of: ObjectIdentifier(owner)) where node.list !== state.unkeyed { state.remove(node) }
    }
  }

  func removeAll() {
    edit { state in for node in state.lists.flatMap(\.nodes) { state.remove(node) } }
  }

  func closeGaps() {
    edit { state in for node in state.unkeyed.nodes where node.isCancelled { state.remove(node) } }
  }

  func close() { edit { $0.close() } }

  func count(at key: UntypedKey?) -> Int {
    return edit { state in
      guard !state.isClosed, let list = state.list(for: key) else { return 0 }
      return list.nodes.count { state.isLive($0) }
    }
  }

  var totalCount: Int { readAfterSweep(\.memberCount) }

  var keyCount: Int { readAfterSweep(\.keyCount) }

  var positions: [AnyObject?] {
    edit { $0.unkeyed.nodes.filter(\.isMember).map { $0.isCancelled ? nil : $0.owner } }
  }

  var registrations: [any Registration] {
    edit { state in state.lists.flatMap(\.nodes).filter { state.isLive($0) } }.sorted { $0.serial < $1.serial }
  }

  private func readAfterSweep(_ counter: (DispatchState) -> Int) -> Int {
    edit { state in
      state.sweep()
      return state.isClosed ? 0 : counter(state)
    }
  }
}
