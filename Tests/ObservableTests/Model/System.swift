import Foundation
import Observable
import TestSupport

/// A keyed class and a keyed emitter, as the random tests see them. A `nil` key means unkeyed.
protocol System: AnyObject {
  func add(_ ear: Ear, key: AnyHashable?)
  func remove(_ ear: Ear, key: AnyHashable?)
  func removeFromAllKeys(_ ear: Ear)
  func removeAll()
  func post(_ value: Int, key: AnyHashable?)

  /// Returns a closure that cancels.
  func subscribe(key: ClashingKey, once: Bool, queued: Bool, _ handler: @escaping @Sendable (Int) -> Void) -> () -> Void
  func subscribe(_ ear: Ear, key: ClashingKey)
  func unsubscribe(_ ear: Ear, key: ClashingKey?)
  func send(_ value: Int, key: ClashingKey)
  func drainQueue()
  func finish(key: ClashingKey)

  /// A mailbox for one key or for all. It hands over nothing until it is drained. Cancelling tells what it dropped.
  func subscribe(key: ClashingKey?, keepsNewest: Bool, bound: Int, _ handler: @escaping @Sendable (Int) -> Void)
    -> (drain: () -> Void, cancel: () -> Int)

  func counts(key: AnyHashable, emitterKey: ClashingKey) -> [Int]
}

final class Library: System {
  private let object: KeyedObservableThreadSafeClass
  private let emitter: KeyedEmitter<ClashingKey, Int>
  private let held = HeldQueue()

  init(backend: Backend) {
    object = KeyedObservableThreadSafeClass(backend: backend)
    emitter = KeyedEmitter(backend: backend)
  }

  func add(_ ear: Ear, key: AnyHashable?) {
    guard let key = key?.base as? any Hashable else { return object.addObserver(ear) }
    object.addKeyedObserver(key: key, ear)
  }

  func remove(_ ear: Ear, key: AnyHashable?) {
    if let key { object.removeKeyedObserver(key: key, ear) } else { object.removeObserver(ear) }
  }

  func removeFromAllKeys(_ ear: Ear) { object.removeObserverFromAllKeys(ear) }

  func removeAll() { object.removeAllObservers() }

  func post(_ value: Int, key: AnyHashable?) {
    guard let key = key?.base as? any Hashable else { return object.post(value) }
    object.post(value, key: key)
  }

  func subscribe(key: ClashingKey, once: Bool, queued: Bool, _ handler: @escaping @Sendable (Int) -> Void) -> () -> Void
  {
    let delivery: Delivery = queued ? .queue(held.queue) : .immediate
    let token = (once ? emitter.once(key:delivery:_:) : emitter.subscribe(key:delivery:_:))(key, delivery, handler)
    token.detach()
    return token.cancel
  }

  func subscribe(_ ear: Ear, key: ClashingKey) { emitter.subscribe(ear, key: key) { $0.heard($1) } }

  func unsubscribe(_ ear: Ear, key: ClashingKey?) {
    if let key { emitter.unsubscribe(ear, key: key) } else { emitter.unsubscribe(ear) }
  }

  func send(_ value: Int, key: ClashingKey) { emitter.send(value, key: key) }

  func drainQueue() { held.drain() }

  func finish(key: ClashingKey) { emitter.finish(key: key) }

  func subscribe(key: ClashingKey?, keepsNewest: Bool, bound: Int, _ handler: @escaping @Sendable (Int) -> Void)
    -> (drain: () -> Void, cancel: () -> Int)
  {
    let (held, events) = (HeldQueue(), key.map(emitter.events(key:)) ?? emitter.events.map(\.value))
    let token = events.subscribe(
      on: held.queue, bufferingPolicy: keepsNewest ? .bufferingNewest(bound) : .bufferingOldest(bound), handler)
    // A turn may end after any call, and the next then comes in a new block.
    let drain = { for _ in 0...bound { held.drain() } }
    return (
      drain,
      {
        withExtendedLifetime(held) { token.cancel() }
        return token.droppedCount
      }
    )
  }

  func counts(key: AnyHashable, emitterKey: ClashingKey) -> [Int] {
    [
      object.observerCount, object.observerCount(key: key), object.keyCount,
      emitter.observerCount, emitter.observerCount(key: emitterKey), emitter.keyCount,
    ]
  }
}

/// The contract, as simply as it can be written: flat arrays, searched in full.
final class Reference: System {
  private final class Row {
    let key: AnyHashable?
    weak var ear: Ear?
    var handler: ((Int) -> Void)?
    var (once, queued, fired, removed, finished) = (false, false, false, false, false)

    init(key: AnyHashable?, ear: Ear? = nil) { (self.key, self.ear) = (key, ear) }

    var isLive: Bool { !removed && !fired && !finished && (ear != nil || handler != nil) }

    func remove() {
      removed = true
      _ = handler.take()
    }

    func call(_ value: Int) {
      guard !removed else { return }
      ear?.heard(value)
      handler?(value)
      if once { remove() }
    }
  }

  private var observers: [Row] = []
  private var subscribers: [Row] = []
  private var queue: [(Row, Int)] = []

  func add(_ ear: Ear, key: AnyHashable?) {
    observers.removeAll { !$0.isLive }
    if !observers.contains(where: { $0.ear === ear && $0.key == key }) { observers.append(Row(key: key, ear: ear)) }
  }

  func remove(_ ear: Ear, key: AnyHashable?) {
    for row in observers where row.ear === ear && row.key == key { row.remove() }
  }

  func removeFromAllKeys(_ ear: Ear) { for row in observers where row.ear === ear && row.key != nil { row.remove() } }

  func removeAll() { for row in observers { row.remove() } }

  func post(_ value: Int, key: AnyHashable?) { for row in observers where row.key == key { row.call(value) } }

  func subscribe(key: ClashingKey, once: Bool, queued: Bool, _ handler: @escaping @Sendable (Int) -> Void) -> () -> Void
  {
    let row = Row(key: key)
    (row.handler, row.once, row.queued) = (handler, once, queued)
    subscribers = subscribers.filter(\.isLive) + [row]
    return row.remove
  }

  func subscribe(_ ear: Ear, key: ClashingKey) { subscribers.append(Row(key: key, ear: ear)) }

  func unsubscribe(_ ear: Ear, key: ClashingKey?) {
    for row in subscribers where row.ear === ear && (key == nil || row.key == AnyHashable(key!)) { row.remove() }
  }

  func send(_ value: Int, key: ClashingKey) {
    let rows = subscribers.filter { $0.key == AnyHashable(key) } + subscribers.filter { $0.key == nil }
    for row in rows where row.isLive {
      row.fired = row.once
      if row.queued { queue.append((row, value)) } else { row.call(value) }
    }
  }

  /// With no send under way.
  func finish(key: ClashingKey) {
    let rows = subscribers.filter { $0.key == AnyHashable(key) && $0.isLive }
    for row in rows { row.finished = true }
    for row in rows where !queue.contains(where: { $0.0 === row }) { row.remove() }
  }

  func subscribe(key: ClashingKey?, keepsNewest: Bool, bound: Int, _ handler: @escaping @Sendable (Int) -> Void)
    -> (drain: () -> Void, cancel: () -> Int)
  {
    var (waiting, dropped) = ([Int](), 0)
    let row = Row(key: key)
    row.handler = { value in
      waiting.append(value)
      guard waiting.count > bound else { return }
      waiting.remove(at: keepsNewest ? 0 : bound)
      dropped += 1
    }
    subscribers.append(row)
    let drain = { while !waiting.isEmpty { handler(waiting.removeFirst()) } }
    return (
      drain,
      {
        row.remove()
        return dropped + exchange(&waiting, with: []).count
      }
    )
  }

  func drainQueue() {
    while !queue.isEmpty {
      let (row, value) = queue.removeFirst()
      row.call(value)
      if row.finished, !queue.contains(where: { $0.0 === row }) { row.remove() }
    }
  }

  func counts(key: AnyHashable, emitterKey: ClashingKey) -> [Int] {
    let (keys, emitterKeys) = (observers.filter(\.isLive).map(\.key), subscribers.filter(\.isLive).map(\.key))
    return [
      keys.count { $0 == nil }, keys.count { $0 == key }, Set(keys.compactMap { $0 }).count,
      emitterKeys.count, emitterKeys.count { $0 == AnyHashable(emitterKey) }, Set(emitterKeys.compactMap { $0 }).count,
    ]
  }
}
