#if CK_BACKEND
  import CObserverCore

  /// The notification path. `oc_walk.h` says why it is safe.
  ///
  /// The loops are `while` loops because a range allocates in debug builds.
  extension CKTable {
    @inlinable @inline(__always)
    func send<Message>(_ message: Message, in walk: oc_walk) {
      var index = 0
      while index < walk.count {
        let node = CKNode(oc_walk_node(walk, index).unsafelyUnwrapped)
        if _fastPath(oc_enter_plain(walk.frame, node.pointer)) {
          Handler.call(at: oc_handler_of(node.pointer), message)
          oc_leave_plain(walk.frame, node.pointer)
        } else if oc_enter_other(walk.frame, node.pointer) {
          node.finishCall(message, in: walk)
        }
        index &+= 1
      }
      oc_walk_end(walk)
    }

    @inlinable @inline(__always)
    func send<Message>(_ message: Message, key: some Hashable) {
      let walk = beginWalk(exact: key)
      if walk.count > 1 { oc_prefetch_handlers(walk) }  // It speeds up `dictionary-write-10` in the benchmark.
      send(message, in: walk)
    }

    /// These nodes have no handler, so there is nothing for a cursor to protect.
    @inlinable @inline(__always)
    func forEachOwner<Key, Target>(
      at key: TableKey<Key>, _ body: (Target) -> Void, divert: (AnyObject) -> Bool,
      divertsToMainActor: (_ owner: AnyObject, _ castsHere: Bool, any Registration) -> Bool
    ) {
      let cache = CastCache<Target>()
      let walk = beginWalk(at: key)
      var index = 0
      while index < walk.count {
        let node = CKNode(oc_walk_node(walk, index).unsafelyUnwrapped)
        index &+= 1
        if _slowPath(oc_is_cancelled_or_attached(node.pointer)) {
          if oc_is_cancelled(node.pointer) || (!oc_owner_is_dead(node.pointer) && divert(node.attachment!)) { continue }
        }
        let memo = cache.memo(for: node.ownersClass)
        if _fastPath(cache.succeeds(memo)), let owner = node.retainOwner() {
          cache.lend(owner, memo.unsafelyUnwrapped, to: body)
          CKNode.release(owner)
        } else if oc_owner_is_dead(node.pointer) {
          oc_abandon(node.pointer)
        } else if !cache.isCertainToFail(memo), let owner = oc_copy_owner(node.pointer) {
          let object = Unmanaged<AnyObject>.fromOpaque(owner).takeRetainedValue()
          let target = cache.castSlowly(consume object, memo) {
            oc_node_retain(node.pointer)
            return divertsToMainActor($0, $1, Handle(retained: node.pointer).registration!)
          }
          if let target { body(target) }
        }
      }
      oc_walk_end(walk)
    }

    @inlinable @inline(__always)
    func beginWalk<Key>(at key: TableKey<Key>) -> oc_walk {
      switch key {
      case .unkeyed:
        return oc_walk_unkeyed(pointer).checkingDepth()
      case .exact(let key):
        return beginWalk(exact: key)
      case .erased(let key):
        return KeyWords.needsErasing(key) ? beginWalk(erasing: key) : beginWalk(KeyWords(exact: key)) { $0.holds(key) }
      }
    }

    @inlinable @inline(__always)
    func beginWalk<Key: Hashable>(exact key: Key) -> oc_walk {
      beginWalk(KeyWords(exact: key)) { KeyWords.areIdentical($0.key(as: Key.self), key) || $0.holds(exactly: key) }
    }

    @inlinable @inline(never)
    func beginWalk<Key: Hashable>(erasing key: Key) -> oc_walk {
      let erased = AnyHashable(erasing: key)
      return beginWalk(KeyWords(erased: erased)) { $0.holds(erased) }
    }

    @inlinable @inline(__always)
    func beginWalk(_ words: KeyWords, matches: (AnyKeyBox) -> Bool) -> oc_walk {
      var walk = oc_walk_keyed(pointer, words.low, words.high).checkingDepth()
      guard words.isBoxed else { return walk }
      // A client's `==` runs here, after the epoch section, while the bucket is pinned.
      while walk.count > 0, !Unmanaged<AnyKeyBox>.fromOpaque(oc_walk_box(walk))._withUnsafeGuaranteedRef(matches) {
        walk = oc_walk_next_key(pointer, walk)
      }
      return walk
    }
  }
#endif
