import Synchronization

/// Adding and removing, and making and releasing.
extension HandWrittenLock {
  /// It cancels when it is released.
  private final class Token {
    private let list: Guarded<[Subscriber<Tick>]>
    private let id: Int

    init(of list: Guarded<[Subscriber<Tick>]>, id: Int) { (self.list, self.id) = (list, id) }

    deinit { list.remove { $0.take(id) } }
  }

  private struct OwnedBlock: Sendable {
    weak var owner: Receiver?
    let call: @Sendable (_ new: Tick?, _ old: Tick?) -> Void
  }

  static func weakArray() -> Membership {
    let list = Guarded([WeakListener]())
    return Membership(
      add: { receiver in list.state.withLock { add(receiver, to: &$0) } },
      remove: { receiver in list.remove { $0.take(ObjectIdentifier(receiver)) } }, notify: { notify(list, $0) })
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
    let list = Guarded([Subscriber<Tick>]())
    var tokens: [Token] = []
    return Membership(
      add: { receiver in
        let subscriber = Subscriber<Tick>(id: receiver.weight) { receiver.heard($0) }
        list.state.withLock { $0.append(subscriber) }
        tokens.append(Token(of: list, id: subscriber.id))
      }, remove: { _ in tokens.removeLast() }, notify: { send($0, to: list) })
  }

  static func shortLivedWeakArray(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    Workload { operations, tick in
      for _ in operations {
        let list = makeList(of: WeakListener.self)
        list.state.withLock { $0.append(WeakListener(receivers[0])) }
        notify(list, tick)
      }
    }
  }

  static func shortLivedClosureArray(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    Workload { operations, tick in
      for _ in operations {
        let (list, receiver) = (makeList(of: Subscriber<Tick>.self), receivers[0])
        list.state.withLock { $0.append(Subscriber { receiver.heard($0) }) }
        send(tick, to: list)
      }
    }
  }

  static func shortLivedBox(_ shape: Shape, _ receivers: [Receiver]) -> Workload {
    let receiver = receivers[0]
    return Workload { operations, tick in
      for _ in operations {
        let box = InOrder<(value: Tick?, blocks: [OwnedBlock]), (old: Tick?, blocks: [OwnedBlock])>((nil, []))
        box.withState { $0.blocks.append(OwnedBlock(owner: receiver) { new, _ in receiver.heard(new!) }) }
        box.write {
          (exchange(&$0.value, with: tick), $0.blocks)
        } send: { old, blocks in
          for index in blocks.indices where blocks[index].owner != nil { blocks[index].call(tick, old) }
        }
      }
    }
  }

  /// Out of line, so that the source is on the heap, as one that is shared must be.
  @inline(never)
  private static func makeList<Entry>(of _: Entry.Type) -> Guarded<[Entry]> { Guarded([]) }
}
