import Foundation
import Observable
import TestSupport

typealias Check = (name: String, got: Int, expected: Int)

/// Racing senders against every kind of mailbox, and subscriptions that come and go against `demand`.
final class MailRace: @unchecked Sendable {
  private actor Receiver {}

  private let emitter: KeyedEmitter<Int, Int>
  private let lossless: Emitter<Int>
  private let receiver = Receiver()
  private let (sent, pressed, wrongDemands) = (Tally(), Tally(), Tally())
  private let observed = Locked(Set<Int>())
  private let tasks = DispatchGroup()
  private var mailboxes: [(name: String, handed: Tally, sent: Tally, dropped: () -> Int)] = []

  init(backend: Backend, census: Census) {
    (emitter, lossless) = (KeyedEmitter(backend: backend), Emitter(backend: backend))
    let (events, every) = (emitter.events(key: 0), emitter.events.map(\.value))
    func add(_ name: String, of sent: Tally, _ subscribe: (@escaping @Sendable (Int) -> Void) -> () -> Int) {
      let handed = Tally()
      mailboxes.append((name, handed, sent, subscribe(census.handler { _ in handed.add() })))
    }
    func dropped(_ token: ObserverToken) -> () -> Int { { token.droppedCount } }
    func read(_ stream: ObserverStream<Int>, _ handler: @escaping @Sendable (Int) -> Void) -> () -> Int {
      inTask { for await value in stream { handler(value) } }
      return { stream.droppedCount }
    }
    add("actor", of: sent) { handler in
      dropped(events.subscribe(on: receiver, bufferingPolicy: .bufferingNewest(64)) { handler($1) })
    }
    add("queue", of: sent) { dropped(every.subscribe(on: .global(), bufferingPolicy: .bufferingOldest(8), $0)) }
    add("stream", of: sent) { read(events.values(bufferingPolicy: .bufferingNewest(1)), $0) }
    add("latest", of: sent) { read(events.values(latestBy: { $0 % 5 }), $0) }
    add("backpressure", of: pressed) { handler in
      _ = read(lossless.values(bufferingPolicy: .bufferingNewest(2)), handler)
      return { 0 }
    }
    emitter.demand.subscribe { [observed, wrongDemands] key, isObserved in
      if !observed.with({ isObserved ? $0.insert(key).inserted : $0.remove(key) != nil }) { wrongDemands.add() }
    }.detach()
  }

  /// Returns how many calls into the library it made.
  func act(_ random: inout SeededGenerator) -> Int {
    let count = 1 + random.below(16)
    switch random.below(40) {
    case 0:
      pressed.add(count)
      let done = DispatchSemaphore(value: 0)
      inTask { [lossless] in
        for value in 0..<count { await lossless.sendWithBackpressure(value) }
        done.signal()
      }
      done.waitOrStop("a sender to be woken")
    case 1..<10:
      for _ in 0..<count { _ = emitter.values(key: 1 + random.below(3)) }
    default:
      sent.add(count)
      for value in 0..<count { emitter.send(value, key: 0) }
    }
    return count
  }

  func finish() -> [Check] {
    // Before the finish, which would wake a receiver that had missed its wake-up.
    _ = eventually { observed.value == [0] && counts.allSatisfy { $0.got == $0.expected } }
    let checks = counts + [("keys in demand", observed.value.count, 1), ("wrong demands", wrongDemands.value, 0)]
    lossless.finish()
    inTask { [emitter] in await emitter.finishAndWait() }
    return checks + [("tasks that never ended", tasks.wait(timeout: .now() + 60) == .success ? 0 : 1, 0)]
  }

  private var counts: [Check] {
    mailboxes.map { ("\($0.name): handed over plus dropped", $0.handed.value + $0.dropped(), $0.sent.value) }
  }

  private func inTask(_ body: @escaping @Sendable () async -> Void) {
    tasks.enter()
    Task.detached { [tasks] in
      await body()
      tasks.leave()
    }
  }
}
