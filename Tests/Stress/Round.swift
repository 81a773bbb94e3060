import Foundation
import Observable
import Synchronization
import TestSupport

final class Tally: Sendable {
  private let count = Atomic(0)

  var value: Int { count.load(ordering: .sequentiallyConsistent) }

  func add(_ amount: Int = 1) { count.add(amount, ordering: .sequentiallyConsistent) }
}

/// A fresh set of sources, worked by some threads until a deadline, and then checked against exact counts.
final class Round: @unchecked Sendable {
  private static let steadyKeys = 16

  private let object: KeyedObservableThreadSafeClass
  private let emitter: KeyedEmitter<ClashingKey, Int>
  private let pulse: Emitter<Int>
  private let box: ObservableValue<Int>
  private let mail: MailRace
  private let values: ValueRace
  private let graphs: GraphRace
  private let dictionary: DictionaryRace
  private let waits: WaitRace
  private let queue = DispatchQueue(label: "stress")
  private let census: Census
  private var steady: [AnyObject] = []

  private let (posted, postsHeard) = (Tally(), Tally())
  private let (sent, sendsHeard) = (Tally(), Tally())
  private let (queued, queuedHeard) = (Tally(), Tally())
  private let (written, writesHeard) = (Tally(), Tally())
  private let (onces, oncesHeard) = (Tally(), Tally())
  private let (lateCalls, wrongKeys, lostCalls) = (Tally(), Tally(), Tally())
  let operations = Tally()

  init(backend: Backend, census: Census) {
    self.census = census
    object = KeyedObservableThreadSafeClass(backend: backend)
    emitter = KeyedEmitter(backend: backend)
    pulse = Emitter(backend: backend)
    box = ObservableValue(0, backend: backend)
    mail = MailRace(backend: backend, census: census)
    values = ValueRace(backend: backend, census: census)
    graphs = GraphRace(backend: backend, census: census)
    dictionary = DictionaryRace(backend: backend, census: census)
    waits = WaitRace(backend: backend, census: census)
    for key in 0..<Self.steadyKeys {
      let ear = Ear { [postsHeard, wrongKeys] in ($0 == key ? postsHeard : wrongKeys).add() }
      object.addKeyedObserver(key: key, ear)
      let handler = census.handler { [sendsHeard, wrongKeys] in ($0 == key ? sendsHeard : wrongKeys).add() }
      steady += [ear, emitter.subscribe(key: clashing(key), handler)]
    }
    steady.append(
      emitter.subscribe(key: clashing(-1), delivery: .queue(queue)) { [queuedHeard] _ in queuedHeard.add() })
    box.subscribe(steady[0]) { [writesHeard] new, old in
      if new == old + 1, old == writesHeard.value { writesHeard.add() }
    }
  }

  /// Returns what went wrong.
  func run(threads: Int, seconds: Double, seed: UInt64) -> [String] {
    let (deadline, gate) = (Date(timeIntervalSinceNow: seconds), Gate())
    let blocker = emitter.subscribe(key: clashing(-2), census.handler { _ in gate.pass() })
    // In every other round, a callback is blocked throughout, so that all garbage goes through the epoch.
    let blocked = seed % 2 == 0 ? Worker { self.emitter.send(0, key: self.clashing(-2)) } : nil
    if blocked != nil { gate.waitForArrival() }
    onThreads(threads) { thread in
      var random = SeededGenerator(seed: seed &* 100 &+ UInt64(thread))
      repeat {
        for _ in 0..<50 { self.operations.add(self.act(&random, thread: thread)) }
      } while Date() < deadline
    }
    blocker.cancel()
    gate.open()
    blocked?.join()
    queue.sync {}
    let checks: [Check] = [
      ("posts heard", postsHeard.value, posted.value), ("sends heard", sendsHeard.value, sent.value),
      ("queued sends heard", queuedHeard.value, queued.value),
      ("writes heard in order", writesHeard.value, written.value),
      ("one-time calls", oncesHeard.value, onces.value), ("calls after cancelAndWait", lateCalls.value, 0),
      ("calls under a wrong key", wrongKeys.value, 0), ("calls lost or repeated", lostCalls.value, 0),
      ("keys of the class", object.keyCount, Self.steadyKeys),
      ("keys of the emitter", emitter.keyCount, Self.steadyKeys + 1),
    ]
    let races = mail.finish() + values.finish() + graphs.finish() + dictionary.finish() + waits.finish()
    return (checks + races).filter { $0.got != $0.expected }.map {
      "\($0): \($1), expected \($2)"
    }
  }

  private func clashing(_ id: Int) -> ClashingKey { ClashingKey(id, hashes: 5) }

  /// Returns how many calls into the library it made.
  private func act(_ random: inout SeededGenerator, thread: Int) -> Int {
    let key = random.below(Self.steadyKeys)
    switch random.below(1000) {
    case 0..<230: return notify(key)
    case 230..<270: return graphs.act(&random)
    case 270..<310: return dictionary.act(&random)
    case 310..<340: return waits.act(&random)
    case 340..<420: return mail.act(&random)
    case 420..<480: return values.act(&random)
    case 480..<500: return finishAKey(2000 + thread, whileSending: 2000 + key)
    case 500..<620: return comeAndGo(key, dies: random.below(2) == 0)
    case 620..<740: return subscribeAndCancel(key, waits: random.below(2) == 0)
    case 740..<800: return fireOnce(key)
    case 800..<860: return useAPrivateKey(1000 + thread)
    case 860..<920:
      written.add()
      box.modify { $0 += 1 }
      return 1
    case 920..<997:
      queued.add()
      emitter.send(0, key: clashing(-1))
      if queued.value % 256 == 0 { queue.sync {} }
      return 1
    case 997: return growAndShrink(from: (thread + 1) * 1_000_000, count: random.below(1000))
    default:
      Worker { _ = self.notify(key) }.join()
      return 48
    }
  }

  private func notify(_ key: Int) -> Int {
    posted.add(16)
    sent.add(16)
    for _ in 0..<16 {
      object.post(key, key: key)
      emitter.send(key, key: clashing(key))
      pulse.send(0)
    }
    return 48
  }

  private func comeAndGo(_ key: Int, dies: Bool) -> Int {
    let ear = Ear(census.handler())
    object.addKeyedObserver(key: key, ear)
    object.addKeyedObserver(key: key, ear, delivery: dies ? .immediate : .queue(queue))
    emitter.subscribe(ear, key: clashing(key)) { [member = census.member()] _, _ in member.touch() }
    guard !dies else { return 3 }
    object.removeObserverFromAllKeys(ear)
    emitter.unsubscribe(ear)
    return 5
  }

  private func subscribeAndCancel(_ key: Int, waits: Bool) -> Int {
    let isOver = Tally()
    let handler = census.handler { [lateCalls] _ in if isOver.value > 0 { lateCalls.add() } }
    let tokens = [pulse.subscribe(handler), emitter.subscribe(key: clashing(key), handler)]
    for token in tokens { if waits { token.cancelAndWait() } else { token.cancel() } }
    if waits { isOver.add() }
    return 4
  }

  private func fireOnce(_ key: Int) -> Int {
    onces.add()
    emitter.once(key: clashing(key), census.handler { [oncesHeard] _ in oncesHeard.add() }).detach()
    return 1 + notify(key)
  }

  /// Its bucket comes and goes in a chain that other threads are searching.
  private func useAPrivateKey(_ id: Int) -> Int {
    let heard = Tally()
    let token = emitter.subscribe(key: ClashingKey(id, hashes: 5, census: census)) { _ in heard.add() }
    emitter.send(0, key: clashing(id))
    token.cancel()
    emitter.send(0, key: clashing(id))
    if heard.value != 1 { lostCalls.add() }
    return 4
  }

  /// Other threads send to the key meanwhile, so its handlers often have to wait for a walk.
  private func finishAKey(_ id: Int, whileSending other: Int) -> Int {
    let heard = Tally()
    emitter.subscribe(key: clashing(id), census.handler { heard.add($0) }).detach()
    emitter.send(0, key: clashing(other))
    emitter.send(1, key: clashing(id))
    emitter.finish(key: clashing(id))
    emitter.send(1, key: clashing(id))
    if heard.value != 1 { lostCalls.add() }
    return 5
  }

  private func growAndShrink(from first: Int, count: Int) -> Int {
    let (heard, keys) = (Tally(), Array(first..<first + count))
    let ear = Ear { _ in heard.add() }
    object.addKeyedObserver(keys: keys, ear)
    for key in keys { object.post(0, key: key) }
    object.removeKeyedObserver(keys: keys, ear)
    if heard.value != count { lostCalls.add() }
    return count * 3
  }
}
