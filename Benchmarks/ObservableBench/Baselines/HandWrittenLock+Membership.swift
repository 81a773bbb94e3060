import Synchronization

/// Adding and removing, and making and releasing.
extension HandWrittenLock {
  private struct Subscriber: Sendable {
    let id: ObjectIdentifier
    let handler: Handler<Tick>

    init(_ receiver: Receiver) { (id, handler) = (ObjectIdentifier(receiver), { receiver.heard($0) }) }
  }

  private struct OwnedBlock: Sendable {
    weak var owner: Receiver?
    let call: @Sendable (_ new: Tick?, _ old: Tick?) -> Void
  }

  static func weakArray() -> Membership {
    let list = Guarded([WeakListener]())
    return Membership(
      add: { receiver in list.state.withLock { $0.append(WeakListener(receiver)) } },
      remove: { receiver in list.state.withLock { remove(receiver, from: &$0) } },
      notify: { call(list.state.withLock { $0 }, $0) })
  }

  /// It removes in constant time, but calls in no order.
  static func weakDictionary() -> Membership {
    let table = Guarded([ObjectIdentifier: WeakListener]())
    return Membership(
      add: { receiver in table.state.withLock { $0[ObjectIdentifier(receiver)] = WeakListener(receiver) } },
      remove: { receiver in table.state.withLock { $0[ObjectIdentifier(receiver)] = nil } },
      notify: { tick in for entry in table.state.withLock({ $0 }).values { entry.listener?.heard(tick) } })
  }

  static func closureArray() -> Membership {
    let list = Guarded([Subscriber]())
    return Membership(
      add: { receiver in list.state.withLock { $0.append(Subscriber(receiver)) } },
      remove: { receiver in
        _ = list.state.withLock { list in
          list.lastIndex { $0.id == ObjectIdentifier(receiver) }.map { list.remove(at: $0) }
        }
      },
      notify: { tick in for subscriber in list.state.withLock({ $0 }) { subscriber.handler(tick) } })
  }

  static func shortLivedWeakArray(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    Workload { operations, tick in
      for _ in operations {
        let list = makeList(of: WeakListener.self)
        list.state.withLock { $0.append(WeakListener(receivers[0])) }
        call(list.state.withLock { $0 }, tick)
      }
    }
  }

  static func shortLivedClosureArray(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    Workload { operations, tick in
      for _ in operations {
        let list = makeList(of: Subscriber.self)
        list.state.withLock { $0.append(Subscriber(receivers[0])) }
        for subscriber in list.state.withLock({ $0 }) { subscriber.handler(tick) }
      }
    }
  }

  static func shortLivedBox(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let receiver = receivers[0]
    return Workload { operations, tick in
      for _ in operations {
        let box = makeBox()
        box.state.withLock { $0.blocks.append(OwnedBlock(owner: receiver) { new, _ in receiver.heard(new!) }) }
        let (old, blocks) = box.state.withLock { state in
          defer { state.value = tick }
          return state
        }
        for index in blocks.indices where blocks[index].owner != nil { blocks[index].call(tick, old) }
      }
    }
  }

  // Out of line, so that the source is on the heap, as one that is shared must be.

  @inline(never)
  private static func makeBox() -> Guarded<(value: Tick?, blocks: [OwnedBlock])> { Guarded((nil, [])) }

  @inline(never)
  private static func makeList<Entry>(of _: Entry.Type) -> Guarded<[Entry]> { Guarded([]) }
}
