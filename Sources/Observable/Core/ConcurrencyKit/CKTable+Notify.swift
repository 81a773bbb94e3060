#if CK_BACKEND
  import CObserverCore

  /// The notification path. `oc_walk.h` says why it is safe.
  ///
  /// The loops are `while` loops because a range allocates in debug builds.
  extension CKTable {
    @inlinable @inline(__always)
    func send<Key, Message>(_ message: Message, at key: TableKey<Key>) {
      let walk = beginWalk(at: key)
      var index = 0
      while index < walk.count {
        let node = CKNode(oc_walk_node(walk, index).unsafelyUnwrapped)
        if _fastPath(oc_enter_plain(walk.frame, node.pointer)) {
          node.callPlain(message)
          oc_leave_plain(walk.frame, node.pointer)
        } else if oc_enter_other(walk.frame, node.pointer) {
          node.finishCall(message, in: walk)
        } else if !oc_is_cancelled(node.pointer) {
          node.sendUnderLease(message)
        }
        index &+= 1
      }
      oc_walk_end(walk)
    }

    /// These nodes have no handler, so there is nothing for a cursor to protect.
    @inlinable @inline(__always)
    func forEachOwner<Key, Target>(at key: TableKey<Key>, now: (Target) -> Void, later: () -> (Target) -> Void) {
      let cache = CastCache<Target>()
      let walk = beginWalk(at: key)
      var index = 0
      while index < walk.count {
        let node = CKNode(oc_walk_node(walk, index).unsafelyUnwrapped)
        if !oc_is_direct(node.pointer) {
          if !oc_is_cancelled(node.pointer) { node.visitOwnerUnderLease(later()) }
        } else if let owner = oc_copy_owner(node.pointer) {
          if let target = cache.cast(consuming: owner) { now(target) }
        } else {
          oc_node_abandon(node.pointer)
        }
        index &+= 1
      }
      oc_walk_end(walk)
    }

    @inlinable @inline(__always)
    func beginWalk<Key>(at key: TableKey<Key>) -> oc_walk {
      switch key {
      case .unkeyed:
        return oc_walk_unkeyed(pointer)
      case .exact(let key):
        return beginWalk(key, words: KeyWords(exact: key))
      case .erased(let key):
        return KeyWords.needsErasing(key) ? beginWalk(erasing: key) : beginWalk(key, words: KeyWords(exact: key))
      }
    }

    @inlinable @inline(never)
    func beginWalk<Key: Hashable>(erasing key: Key) -> oc_walk {
      let erased = AnyHashable(erasing: key)
      return beginWalk(erased, words: KeyWords(erased: erased))
    }

    @inlinable @inline(__always)
    func beginWalk<Key: Hashable>(_ key: Key, words: KeyWords) -> oc_walk {
      var walk = oc_walk_keyed(pointer, words.low, words.high)
      guard words.isBoxed else { return walk }
      // A client's `==` runs here, after the epoch section, while the bucket is pinned.
      while walk.list != nil,
        !Unmanaged<AnyKeyBox>.fromOpaque(oc_walk_box(walk))._withUnsafeGuaranteedRef({ $0.holds(key) })
      {
        walk = oc_walk_next_key(pointer, walk)
      }
      return walk
    }
  }
#endif
