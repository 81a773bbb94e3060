import Dispatch
import Observable

/// Delivery to streams, actors, a queue and the main actor. An operation lasts until its value has arrived.
enum Mailboxes {
  static func library<All: Keys>(_ backend: Backend, _ shape: Shape, _ receivers: [Receiver], keys: All) -> Workload {
    func workload(_ sender: Sender<Receipt?>, events: (_ key: Int) -> Events<Receipt?>) -> Workload {
      let queue = DispatchQueue(label: "receivers")
      let kept = receivers.enumerated().map { index, receiver in
        subscribe(Inbox(receiver), to: events(index / shape.observers), shape.destination, queue)
      }
      return Receipt.workload(sender, shape, keeping: kept)
    }
    guard shape.keys != nil else {
      let emitter = Emitter<Receipt?>(backend: backend)
      return workload(Sender(emitter)) { _ in emitter.events }
    }
    let emitter = KeyedEmitter<All.Element, Receipt?>(backend: backend)
    return workload(Sender(emitter, shape, keys: keys)) { emitter.events(key: keys[$0]) }
  }

  /// Returns what keeps the subscription going.
  private static func subscribe(
    _ inbox: Inbox, to events: Events<Receipt?>, _ destination: Shape.Destination, _ queue: DispatchQueue
  ) -> AnyObject {
    switch destination {
    case .immediate: return events.subscribe { inbox.heard($0) }
    case .stream:
      let stream = events.values(bufferingPolicy: .unbounded)
      return Consumer { for await receipt in stream { inbox.heard(receipt) } }
    case .actor:
      let actor = InboxActor(inbox)
      events.subscribe(on: actor) { $0.inbox.heard($1) }
      return actor
    case .queue: return events.subscribe(on: queue) { inbox.heard($0) }
    case .mainMailbox: return events.subscribeOnMain(bufferingPolicy: .unbounded) { inbox.heard($0) }
    case .mainCalls: return events.subscribeOnMain { inbox.heard($0) }
    }
  }
}

actor InboxActor {
  let inbox: Inbox

  init(_ inbox: Inbox) { self.inbox = inbox }

  func drain(_ stream: AsyncStream<Receipt?>) async { for await receipt in stream { inbox.heard(receipt) } }
}

/// A task that is cancelled when this is released. That waits for its end, so that no later scenario pays for it.
final class Consumer {
  private let task: Task<Void, Never>
  private let ended: DispatchSemaphore = DispatchSemaphore(value: 0)

  init(_ body: @escaping @Sendable () async -> Void) {
    task = Task.detached { [ended] in
      await body()
      ended.signal()
    }
  }

  deinit {
    task.cancel()
    ended.wait()
  }
}
