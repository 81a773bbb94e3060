import Foundation

/// A value behind a lock that ThreadSanitizer understands.
package final class Locked<Value>: @unchecked Sendable {
  private let lock = NSLock()
  private var storage: Value

  package init(_ value: Value) { storage = value }

  package func with<Result>(_ body: (inout Value) -> Result) -> Result { lock.withLock { body(&storage) } }

  /// The old value is released after the lock.
  package var value: Value {
    get { with { $0 } }
    set {
      var other = newValue
      with { swap(&$0, &other) }
    }
  }
}

package typealias Log<Element> = Locked<[Element]>

extension Locked where Value: RangeReplaceableCollection {
  package convenience init() { self.init(Value()) }

  package func add(_ element: Value.Element) { with { $0.append(element) } }
}

extension Locked where Value == Int {
  @discardableResult
  package func increment() -> Int {
    with {
      $0 += 1
      return $0
    }
  }
}

/// Stops a thread at a point of the test's choosing.
package final class Gate: Sendable {
  private let arrived = DispatchSemaphore(value: 0)
  private let opened = DispatchSemaphore(value: 0)

  package init() {}

  package func pass() {
    arrived.signal()
    opened.waitOrStop("the gate to open")
  }

  package func waitForArrival() { arrived.waitOrStop("a thread to reach the gate") }

  package func open() { opened.signal() }
}

extension DispatchSemaphore {
  /// Turns a deadlock into a message. The task that is to signal may be in line behind every other test.
  package func waitOrStop(_ what: String) {
    if wait(timeout: .now() + 120) == .timedOut { fatalError("Gave up waiting for \(what)") }
  }
}

/// A closure running on a thread of its own.
package final class Worker: Sendable {
  private let done = DispatchSemaphore(value: 0)
  private let finished = Locked(false)

  package init(kilobytesOfStack: Int = 8 << 10, _ body: @escaping () -> Void) {
    let work = Locked<(() -> Void)?>(body)
    let thread = Thread { [done, finished] in
      work.with { $0.take() }?()
      finished.value = true
      done.signal()
    }
    thread.stackSize = kilobytesOfStack << 10
    thread.start()
  }

  package var isFinished: Bool { finished.value }

  package func join() { done.waitOrStop("a thread to finish") }
}

/// Runs `body` on this many threads at once, and waits for them.
package func onThreads(_ count: Int, _ body: @escaping (Int) -> Void) {
  let start = DispatchSemaphore(value: 0)
  let workers = (0..<count).map { index in
    Worker {
      start.wait()
      body(index)
    }
  }
  for _ in workers { start.signal() }
  for worker in workers { worker.join() }
}

/// Polls for something that the library does in the background. The limit only keeps a failure from hanging.
package func eventually(_ condition: () -> Bool) -> Bool {
  let deadline = Date(timeIntervalSinceNow: 30)
  while !condition() {
    if Date() > deadline { return false }
    Thread.sleep(forTimeInterval: 0.001)
  }
  return true
}

/// The same, in a task. It counts its looks, since other tests may keep the whole pool busy for a long time.
package nonisolated(nonsending) func soon(_ condition: () async -> Bool) async -> Bool {
  for _ in 0..<10_000 {
    if await condition() { return true }
    try? await Task.sleep(for: .milliseconds(1))
  }
  return false
}

/// Runs `body` on a thread of its own, so that its blocking does not hold up the pool.
package func offThePool(_ body: @escaping @Sendable () -> Void) async {
  await withCheckedContinuation { done in
    _ = Worker {
      body()
      done.resume()
    }
  }
}

/// Stops tasks, without blocking their threads, until it is opened.
package final class TaskGate: Sendable {
  private let state = Locked<(isOpen: Bool, waiting: [CheckedContinuation<Void, Never>])>((false, []))

  package init() {}

  package func pass() async {
    await withCheckedContinuation { task in state.with { $0.isOpen ? task.resume() : $0.waiting.append(task) } }
  }

  package func waitForArrivals(_ count: Int = 1) async {
    if !(await soon { state.value.waiting.count >= count }) {
      fatalError("Gave up waiting for a task to reach the latch")
    }
  }

  package func open() {
    state.with {
      for task in $0.waiting { task.resume() }
      $0 = (true, [])
    }
  }
}

/// A serial queue that runs nothing until it is drained.
package final class HeldQueue: Sendable {
  package let queue = DispatchQueue(label: "held")

  package init() { queue.suspend() }

  deinit { queue.resume() }

  package func drain() {
    let done = DispatchSemaphore(value: 0)
    queue.async { [queue] in
      queue.suspend()
      done.signal()
    }
    queue.resume()
    done.waitOrStop("a queue to drain")
  }
}
