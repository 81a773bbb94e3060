extension ObservableDictionary {
  /// Makes any number of edits as one change, which nobody sees a part of.
  ///
  /// Other writers wait while `body` runs, and readers get the old contents. If `body` throws, nothing changes. Touching
  /// the dictionary itself inside `body` stops the program.
  @inlinable @discardableResult
  public func modify<Result>(_ body: (inout Editor) throws -> Result) rethrows -> Result {
    try store.modify {
      (editor: Editor(store, count: store.contents.count), hasReturned: false)
    } body: {
      let result = try body(&$0.editor)
      guard $0.editor.store === store else {
        fatalError("Observable: an Editor was replaced with another dictionary's")
      }
      $0.hasReturned = true
      return result
    } commitAndUnlock: {
      guard $0.hasReturned else { return store.lock.unlock() }
      guard $0.editor.log.others.count == 0, let only = $0.editor.log.first else {
        return store.applyAndUnlock($0.editor.log.changes, by: $1)
      }
      store.writeAndUnlock(only.newValue, at: only.key, by: $1)
    }
  }

  /// The dictionary as one ``ObservableDictionary/modify(_:)`` sees it, with its own edits. Nobody else sees those until
  /// it has returned.
  public struct Editor {
    @usableFromInline
    let store: DictionaryStore<Key, Value>
    @usableFromInline
    var log: ChangeLog<Key, Value> = ChangeLog()
    /// How many keys there are.
    @inlinable
    public var count: Int { keyCount }
    @usableFromInline
    var keyCount: Int

    @inlinable
    init(_ store: DictionaryStore<Key, Value>, count: Int) { (self.store, keyCount) = (store, count) }

    /// A key's value. Setting `nil` removes the key.
    @inlinable
    public subscript(key: Key) -> Value? {
      get { log[key].map { $0.newValue } ?? store.lock.withLock { store.contents[key] } }
      // The accessor has no official name yet. With a setter, each append to an array would copy it.
      _modify {
        var value = take(key)
        defer { put(value, at: key) }
        yield &value
      }
    }

    /// A key's value, or that default if it has none.
    @inlinable
    public subscript(key: Key, default defaultValue: @autoclosure () -> Value) -> Value {
      get { self[key] ?? defaultValue() }
      _modify {
        var value = take(key) ?? defaultValue()
        defer { put(value, at: key) }
        yield &value
      }
    }

    /// A copy of the contents.
    ///
    /// - Complexity: O(*n*).
    public var snapshot: [Key: Value] {
      var contents = store.lock.withLock { store.contents }
      log.changes.apply(to: &contents)
      return contents
    }

    /// Removes every key.
    public mutating func removeAll() { replaceAll(with: [:]) }

    /// Makes these the contents. Each of their keys counts as written, even if its value is the same.
    public mutating func replaceAll(with contents: [Key: Value]) {
      for key in snapshot.keys where contents[key] == nil { self[key] = nil }
      for (key, value) in contents { self[key] = value }
    }

    /// Leaves the key removed.
    @inlinable
    mutating func take(_ key: Key) -> Value? {
      let value = self[key]
      log.record(ChangeLog.Change(key: key, oldValue: value, newValue: nil))
      if value != nil { keyCount -= 1 }
      return value
    }

    @inlinable
    mutating func put(_ value: Value?, at key: Key) {
      guard value != nil else { return }
      log.record(ChangeLog.Change(key: key, oldValue: nil, newValue: value))
      keyCount += 1
    }
  }
}
