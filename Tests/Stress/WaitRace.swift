import Foundation
import Observable
import TestSupport

/// Every kind of wait, against racing senders and against each other.
final class WaitRace: @unchecked Sendable {
  private actor Receiver {
    private let member: OnRelease

    init(_ census: Census) { member = census.member() }
  }

  /// One value, which counts the calls of each steady handler that have ended.
  private final class Parcel: Sendable {
    let calls = (0..<WaitRace.handlerCount).map { _ in Tally() }

    var isHandled: Bool { calls.allSatisfy { $0.value == 1 } }
  }

  private static let handlerCount = 10

  private let backend: Backend
  private let census: Census
  private let emitter: Emitter<Parcel>
  private let receiver: Receiver
  private var tokens: [ObserverToken] = []
  /// The last to reach the first handler. Its send may still be under way.
  private let latest = Locked<Parcel?>(nil)
  private let (early, wrongResults, lateCalls) = (Tally(), Tally(), Tally())

  init(backend: Backend, census: Census) {
    (self.backend, self.census) = (backend, census)
    (emitter, receiver) = (Emitter(backend: backend), Receiver(census))
    tokens = [
      emitter.subscribe { [latest] parcel in
        latest.value = parcel
        sched_yield()
        parcel.calls[0].add()
      },
      emitter.events.filter { _ in true }.subscribe { $0.calls[1].add() },
      emitter.subscribe(delivery: .queue(.global())) { $0.calls[2].add() },
      emitter.events.subscribe(on: .global()) { $0.calls[3].add() },
    ]
    tokens += (tokens.count..<Self.handlerCount).map { index in
      emitter.events.subscribe(on: receiver) { _, parcel in
        if index % 2 == 0 { await Task.yield() }
        parcel.calls[index].add()
      }
    }
  }

  /// Returns how many calls into the library it made, roughly.
  func act(_ random: inout SeededGenerator) -> Int {
    let (count, index, parcel) = (1 + random.below(4), random.below(Self.handlerCount), Parcel())
    emitter.send(parcel)
    switch random.below(8) {
    case 0, 1: wait { await self.drainEmitter() }
    case 2: wait { await self.drainToken(index, of: parcel) }
    case 3: wait(cancellingAfter: index) { await self.drainEmitter() }
    case 4: wait(cancellingAfter: index) { await self.drainStuckHandler() }
    case 5: wait { await self.cancelAndDrain(kind: count) }
    case 6: wait { await self.waitInACycle(of: count) }
    default: wait { await self.drainDyingActor(mailboxes: count, values: index) }
    }
    return 2
  }

  func finish() -> [Check] {
    let parcel = Parcel()
    emitter.send(parcel)
    wait { await self.emitter.finishAndWait() }
    if !parcel.isHandled { early.add() }
    return [
      ("waits that ended early", early.value, 0), ("waits with a wrong result", wrongResults.value, 0),
      ("calls after a drain", lateCalls.value, 0),
    ]
  }

  private func drainEmitter() async {
    let parcel = latest.value!
    let isWhole = await emitter.drain()
    if isWhole, !parcel.isHandled { early.add() }
    expect(isWhole || Task.isCancelled)
  }

  private func drainToken(_ index: Int, of own: Parcel) async {
    let parcel = index == 0 ? latest.value! : own
    expect(await tokens[index].drain())
    if parcel.calls[index].value != 1 { early.add() }
  }

  /// Only the cancellation can end it.
  private func drainStuckHandler() async {
    let (source, latch) = (Emitter<Int>(backend: backend), TaskGate())
    source.events.subscribe(on: receiver) { _, _ in await latch.pass() }
    source.send(0)
    expect(await !source.drain())
    latch.open()
    await source.finishAndWait()
  }

  private func cancelAndDrain(kind: Int) async {
    let isOver = Tally()
    let call = census.handler { [lateCalls] _ in
      sched_yield()
      if isOver.value > 0 { lateCalls.add() }
    }
    let token =
      switch kind {
      case 1: emitter.subscribe { _ in call(0) }
      case 2: emitter.subscribe(delivery: .queue(.global())) { _ in call(0) }
      case 3: emitter.events.subscribe(on: .global()) { _ in call(0) }
      default: emitter.events.subscribe(on: receiver) { _, _ in call(0) }
      }
    emitter.send(Parcel())
    await Task.yield()
    token.cancel()
    expect(await token.drain())
    isOver.add()
  }

  /// Only the wait that would close the cycle leaves a handler out.
  private func waitInACycle(of count: Int) async {
    let (sources, latch, results) = ((0..<count).map { _ in Emitter<Int>(backend: backend) }, TaskGate(), Log<Bool>())
    let actors = [receiver, Receiver(census)]
    for (index, source) in sources.enumerated() {
      source.events.subscribe(on: actors[index % 2]) { [next = sources[(index + 1) % count]] _, _ in
        await latch.pass()
        results.add(await next.drain())
      }
      source.send(0)
    }
    latch.open()
    for source in sources { await source.finishAndWait() }
    expect(results.value == [false] + Array(repeating: true, count: count - 1))
    extendLifetime(actors)
  }

  private func drainDyingActor(mailboxes: Int, values: Int) async {
    let (source, mortal, isOver) = (Emitter<Int>(backend: backend), Locked<Receiver?>(Receiver(census)), Tally())
    for _ in 0..<mailboxes {
      source.events.subscribe(on: mortal.value!) { [lateCalls] _, value in
        if value == values / 2 { mortal.value = nil }
        if value % 2 == 0 { await Task.yield() }
        if isOver.value > 0 { lateCalls.add() }
      }
    }
    for value in 0...values { source.send(value) }
    expect(await source.drain())
    isOver.add()
  }

  private func expect(_ isRight: Bool) { if !isRight { wrongResults.add() } }

  private func wait(cancellingAfter yields: Int? = nil, _ body: @escaping @Sendable () async -> Void) {
    let done = DispatchSemaphore(value: 0)
    let task = Task.detached {
      await body()
      done.signal()
    }
    if let yields {
      for _ in 0..<yields { sched_yield() }
      task.cancel()
    }
    done.waitOrStop("a wait to end")
  }
}

/// One drain against the end of one send, again and again. No other send follows until the drain has returned, so none
/// can make up for a lost wake-up. Returns how many drains there were, and whether the last one never ended.
func raceDrainAndLastSend(on backend: Backend, seconds: Double) -> (waits: Int, isStuck: Bool) {
  @Sendable func spin(until condition: () -> Bool) -> Bool {
    (0..<100_000).contains { _ in condition() } || eventually(condition)
  }
  let (emitter, entered, drained, stop) = (Emitter<Int>(backend: backend), Tally(), Tally(), Tally())
  let token = emitter.subscribe { count in
    entered.add()
    for _ in 0..<count % 2000 { _ = stop.value }
  }
  defer { token.cancel() }
  Task.detached {
    while spin(until: { entered.value > drained.value || stop.value > 0 }), stop.value == 0 {
      await emitter.drain()
      drained.add()
    }
  }
  defer { stop.add() }
  let deadline = Date(timeIntervalSinceNow: seconds)
  while Date() < deadline {
    emitter.send(entered.value)
    guard spin(until: { drained.value == entered.value }) else { return (entered.value, true) }
  }
  return (entered.value, false)
}
