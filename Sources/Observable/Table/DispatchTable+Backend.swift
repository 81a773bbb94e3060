extension DispatchTable: TableBackend {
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

  func attachments(_ selection: Selection) -> [AnyObject] { edit { $0.nodes(selection).compactMap(\.attachment) } }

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
