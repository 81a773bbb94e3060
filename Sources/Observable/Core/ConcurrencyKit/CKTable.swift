#if CK_BACKEND
  import CObserverCore

  /// The Concurrency Kit backend: a pointer to a table of `CObserverCore`, which ``ObserverTable`` owns.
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

    func destroy() {
      close()
      oc_table_release(pointer)
    }
  }

  extension CKTable: TableBackend {
    var identity: ObjectIdentity { UInt(bitPattern: pointer) }

    func add<Key, Message>(_ entry: Entry<Message>, at key: TableKey<Key>) -> (any Registration)? {
      var raw = oc_entry()
      withUnsafeMutableBytes(of: &raw.handler) { slot in
        switch entry.handler {
        case .plain(let call): slot.baseAddress!.initializeMemory(as: PlainSlot.self, to: PlainSlot(handler: call))
        case .owned(let call): slot.baseAddress!.initializeMemory(as: OwnedSlot.self, to: OwnedSlot(handler: call))
        case nil: break
        }
      }
      let courier = entry.courier.map(CourierBox.init)
      raw.owner = entry.owner.map(address)
      raw.courier = courier.map(address)
      raw.once = entry.kind == .once
      raw.unique = entry.kind == .unique
      defer { extendLifetime((entry, courier)) }
      return key.withRawKey { oc_table_add(pointer, $0, raw) }.map(CKRegistration.init)
    }

    func remove<Key>(_ owner: AnyObject, at key: TableKey<Key>, leavingGap: Bool) {
      key.withRawKey { oc_table_remove(pointer, $0, address(of: owner), leavingGap) }
    }

    func removeFromAllKeys(_ owner: AnyObject) { oc_table_remove_from_all_keys(pointer, address(of: owner)) }

    func removeAll() { oc_table_remove_all(pointer) }

    func closeGaps() { oc_table_close_gaps(pointer) }

    func close() { oc_table_close(pointer) }

    func count<Key>(at key: TableKey<Key>) -> Int { key.withRawKey { oc_table_count(pointer, $0) } }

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

    private func address(of object: AnyObject) -> UnsafeMutableRawPointer {
      Unmanaged.passUnretained(object).toOpaque()
    }
  }
#endif
