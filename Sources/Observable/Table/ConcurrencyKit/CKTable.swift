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

    @inline(__always)
    func add(_ entry: LentEntry, at key: UntypedKey?) -> Handle {
      var entry = raw(entry)
      return Handle(retained: with(key) { oc_table_add(pointer, $0, &entry) })
    }

    @inline(__always)
    func addUnique(_ entry: LentEntry, at key: UntypedKey?) -> AnyObject? {
      var entry = raw(entry)
      return with(key) { oc_table_add_unique(pointer, $0, &entry) }.map { Unmanaged.fromOpaque($0).takeRetainedValue() }
    }

    @inline(__always)
    func remove(_ selection: Selection) -> [AnyObject] { attachments(selection, from: oc_table_remove) }

    func attachments(_ selection: Selection) -> [AnyObject] { attachments(selection, from: oc_table_visit) }

    func rows(_ selection: Selection) -> [Row] {
      var rows: [Row] = []
      visit(selection, by: oc_table_visit, into: &rows) { node, box, rows in
        rows!.assumingMemoryBound(to: [Row].self).pointee.append((CKRegistration(retained: node!), keyBox(at: box)))
      }
      return rows
    }

    func end(at key: UntypedKey) { with(key) { oc_table_end(pointer, $0) } }

    func close() { oc_table_close(pointer) }

    func watch(_ watcher: any KeyWatcher) {
      withExtendedLifetime(watcher) { oc_table_watch(pointer, address(of: watcher)) }
    }

    func holdDuringWalks(_ object: AnyObject) {
      withExtendedLifetime(object) { oc_hold_during_walks(pointer, address(of: object)) }
    }

    func count(at key: UntypedKey?) -> Int { with(key) { oc_table_count(pointer, $0) } }

    func counts() -> TableCounts {
      let counts = oc_table_counts(pointer)
      return TableCounts(registrations: counts.registrations, keys: counts.keys)
    }

    private typealias Operation = (
      UnsafeMutablePointer<oc_table>?, UnsafePointer<oc_selection>?, oc_visitor?, UnsafeMutableRawPointer?
    ) -> Void

    @inline(__always)
    private func attachments(_ selection: Selection, from operation: Operation) -> [AnyObject] {
      var found: [AnyObject] = []
      visit(selection, by: operation, into: &found) { node, _, found in
        if let attachment = CKNode(node!).attachment {
          found!.assumingMemoryBound(to: [AnyObject].self).pointee.append(attachment)
        }
        oc_node_release(node)  // Its list keeps it, so nothing is freed under the lock.
      }
      return found
    }

    @inline(__always)
    private func visit<Element>(
      _ selection: Selection, by operation: Operation, into found: inout [Element], _ visitor: oc_visitor
    ) {
      let (scope, key): (oc_scope, UntypedKey?) =
        switch selection.scope {
        case .key(let key): (OC_ONE_KEY, key)
        case .everyKey: (OC_EVERY_KEY, nil)
        case .everything: (OC_EVERYTHING, nil)
        }
      var raw = oc_selection(scope: scope, key: raw(key), owner: selection.owner.map(UnsafeRawPointer.init))
      withUnsafeMutablePointer(to: &found) { operation(pointer, &raw, visitor, $0) }
      extendLifetime(selection)
    }

    /// Borrows the key's box.
    @inline(__always)
    private func raw(_ key: UntypedKey?) -> oc_key {
      oc_key(low: key?.low ?? 0, high: key?.high ?? UInt64(OC_KEY_NONE), box: key?.box.map(address))
    }

    @inline(__always)
    private func with<Result>(_ key: UntypedKey?, _ body: (UnsafePointer<oc_key>) -> Result) -> Result {
      var raw = raw(key)
      return withExtendedLifetime(key) { body(&raw) }
    }

    /// Retains the handler, and lends the rest.
    @inline(__always)
    private func raw(_ entry: LentEntry) -> oc_entry {
      oc_entry(
        handler: oc_handler(retaining: entry.handler), owner: entry.owner?.toOpaque(),
        attachment: entry.attachment?.toOpaque(),
        hands_owner: entry.handsOwner)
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
