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
      pointer = oc_table_create { first, second in
        Unmanaged<AnyKeyBox>.fromOpaque(first!).takeUnretainedValue()
          .isEqual(to: Unmanaged<AnyKeyBox>.fromOpaque(second!).takeUnretainedValue())
      }
    }

    @inlinable @inline(__always)
    static func untyped<Key>(_ key: TableKey<Key>) -> UntypedKey? {
      switch key {
      case .unkeyed:
        return nil
      case .erased(let key) where KeyWords.needsErasing(key):
        let erased = AnyHashable(erasing: key)
        return KeyWords(erased: erased).untyped(erased)
      case .exact(let key), .erased(let key):
        return KeyWords(exact: key).untyped(key)
      }
    }

    func destroy() {
      close()
      oc_table_release(pointer)
    }
  }

  extension CKTable: TableBackend {
    var identity: ObjectIdentity { UInt(bitPattern: pointer) }

    func add(_ entry: UntypedEntry, at key: UntypedKey?) -> (any Registration)? {
      var raw = oc_entry()
      if let handler = entry.handler {
        withUnsafeMutableBytes(of: &raw.handler) { _ = $0.baseAddress!.initializeMemory(as: Handler.self, to: handler) }
      }
      let courier = entry.courier.map(CourierBox.init)
      raw.owner = entry.owner.map(address)
      raw.courier = courier.map(address)
      raw.once = entry.kind == .once
      raw.unique = entry.kind == .unique
      defer { extendLifetime((entry, courier, key)) }
      return oc_table_add(pointer, rawKey(key), raw).map(CKRegistration.init)
    }

    func remove(_ owner: AnyObject, at key: UntypedKey?, leavingGap: Bool) {
      withExtendedLifetime(key) { oc_table_remove(pointer, rawKey(key), address(of: owner), leavingGap) }
    }

    func removeFromAllKeys(_ owner: AnyObject) { oc_table_remove_from_all_keys(pointer, address(of: owner)) }

    func removeAll() { oc_table_remove_all(pointer) }

    func closeGaps() { oc_table_close_gaps(pointer) }

    func close() { oc_table_close(pointer) }

    func count(at key: UntypedKey?) -> Int { withExtendedLifetime(key) { oc_table_count(pointer, rawKey(key)) } }

    var totalCount: Int { oc_table_total_count(pointer) }

    var keyCount: Int { oc_table_key_count(pointer) }

    var positions: [AnyObject?] {
      collect(oc_table_visit_positions).map { $0.map { Unmanaged<AnyObject>.fromOpaque($0).takeRetainedValue() } }
    }

    var registrations: [any Registration] {
      collect(oc_table_visit_nodes).map { $0!.assumingMemoryBound(to: oc_node.self) }
        .sorted { $0.pointee.serial < $1.pointee.serial }
        .map(CKRegistration.init)
    }

    private func collect(
      _ visitAll: (UnsafeMutablePointer<oc_table>?, oc_visitor?, UnsafeMutableRawPointer?) -> Void
    ) -> [UnsafeMutableRawPointer?] {
      var items: [UnsafeMutableRawPointer?] = []
      withUnsafeMutablePointer(to: &items) { items in
        visitAll(pointer, { $1!.assumingMemoryBound(to: [UnsafeMutableRawPointer?].self).pointee.append($0) }, items)
      }
      return items
    }

    /// Borrows the key's box.
    private func rawKey(_ key: UntypedKey?) -> oc_key {
      oc_key(low: key?.low ?? 0, high: key?.high ?? UInt64(OC_KEY_NONE), box: key?.box.map(address))
    }

    private func address(of object: AnyObject) -> UnsafeMutableRawPointer {
      Unmanaged.passUnretained(object).toOpaque()
    }
  }
#endif
