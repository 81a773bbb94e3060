#if CK_BACKEND
  import CObserverCore

  /// The Concurrency Kit backend: a pointer to a table of `CObserverCore`, which ``TableStorage`` owns.
  @usableFromInline
  struct CKTable {
    @usableFromInline
    let pointer: UnsafeMutablePointer<oc_table>

    @inlinable
    init(_ pointer: UnsafeMutablePointer<oc_table>) { self.pointer = pointer }

    init() {
      Self.start
      pointer = oc_table_create()
    }

    private static let start: Void = oc_start(
      oc_callbacks(
        keys_are_equal: { keyBox(at: $0)!.isEqual(to: keyBox(at: $1)!) },
        key_did_change: { (object(at: $0) as! any KeyWatcher).keyDidChange(keyBox(at: $1)) },
        release: { address in
          // In a struct, since a closure's context has no type that `Any` could look at.
          var garbage = address.map { CollectionOfOne(Unmanaged<AnyObject>.fromOpaque($0).takeRetainedValue()) }
          Teardown.release(&garbage)
        }))

    @inlinable @inline(__always)
    static func untyped<Key>(_ key: TableKey<Key>, isKept: Bool) -> UntypedKey? {
      switch key {
      case .unkeyed:
        return nil
      case .exact(let key):
        return KeyWords(exact: key).untyped(key, isKept: isKept)
      case .erased(let key):
        guard KeyWords.needsErasing(key) else { return KeyWords(exact: key).untyped(key) }
        let erased = AnyHashable(erasing: key)
        return KeyWords(erased: erased).untyped(erased)
      }
    }

    func destroy() {
      close()
      oc_table_release(pointer)
    }
  }

  extension CKTable: TableBackend {
    var identity: ObjectIdentity { UInt(bitPattern: pointer) }

    @usableFromInline
    func add(_ entry: UntypedEntry, at key: UntypedKey?) -> Handle {
      defer {
        extendLifetime(entry)
        extendLifetime(key)
      }
      return Handle(retained: oc_table_add(pointer, raw(key), raw(entry)))
    }

    func addUnique(_ entry: UntypedEntry, at key: UntypedKey?) -> AnyObject? {
      withExtendedLifetime((entry, key)) {
        oc_table_add_unique(pointer, raw(key), raw(entry)).map { Unmanaged.fromOpaque($0).takeRetainedValue() }
      }
    }

    func remove(_ selection: Selection) -> [AnyObject] {
      rows(selection, from: oc_table_remove).compactMap(\.registration.attachment)
    }

    func rows(_ selection: Selection) -> [Row] { rows(selection, from: oc_table_visit) }

    func end(at key: UntypedKey) { withExtendedLifetime(key) { oc_table_end(pointer, raw(key)) } }

    func close() { oc_table_close(pointer) }

    func watch(_ watcher: any KeyWatcher) {
      withExtendedLifetime(watcher) { oc_table_watch(pointer, address(of: watcher)) }
    }

    func holdDuringWalks(_ object: AnyObject) {
      withExtendedLifetime(object) { oc_hold_during_walks(pointer, address(of: object)) }
    }

    func count(at key: UntypedKey?) -> Int { withExtendedLifetime(key) { oc_table_count(pointer, raw(key)) } }

    func counts() -> TableCounts {
      let counts = oc_table_counts(pointer)
      return TableCounts(registrations: counts.registrations, keys: counts.keys)
    }

    @inline(__always)
    private func rows(
      _ selection: Selection,
      from operation: (UnsafeMutablePointer<oc_table>?, oc_selection, oc_visitor?, UnsafeMutableRawPointer?) -> Void
    ) -> [Row] {
      let (scope, key): (oc_scope, UntypedKey?) =
        switch selection.scope {
        case .key(let key): (OC_ONE_KEY, key)
        case .everyKey: (OC_EVERY_KEY, nil)
        case .everything: (OC_EVERYTHING, nil)
        }
      let visitor: oc_visitor = { node, box, rows in
        rows!.assumingMemoryBound(to: [Row].self).pointee.append((CKRegistration(retained: node!), keyBox(at: box)))
      }
      var rows: [Row] = []
      withUnsafeMutablePointer(to: &rows) {
        operation(pointer, oc_selection(scope: scope, key: raw(key), owner: selection.owner.map(address)), visitor, $0)
      }
      extendLifetime(selection)
      return rows
    }

    /// Borrows the key's box.
    private func raw(_ key: UntypedKey?) -> oc_key {
      oc_key(low: key?.low ?? 0, high: key?.high ?? UInt64(OC_KEY_NONE), box: key?.box.map(address))
    }

    /// Retains the handler, and borrows the rest.
    @inline(__always)
    private func raw(_ entry: UntypedEntry) -> oc_entry {
      var raw = oc_entry()
      if let handler = entry.handler { raw.handler = oc_handler(retaining: handler) }
      raw.owner = entry.owner.map(address)
      raw.attachment = entry.attachment.map(address)
      raw.hands_owner = entry.handsOwner
      return raw
    }
  }

  private func address(of object: AnyObject) -> UnsafeMutableRawPointer { Unmanaged.passUnretained(object).toOpaque() }

  private func object(at address: UnsafeMutableRawPointer?) -> AnyObject? {
    address.map { Unmanaged.fromOpaque($0).takeUnretainedValue() }
  }

  private func keyBox(at address: UnsafeMutableRawPointer?) -> AnyKeyBox? {
    address.map { Unmanaged.fromOpaque($0).takeUnretainedValue() }
  }
#endif
