import Foundation

/// Runs calls on the main actor, first in, first out.
///
/// They run in a task, not a block on the main queue: in a program without a main run loop, only a task lets a cast
/// find a main-actor conformance. Calls that arrive together share one.
final class MainCourier: Courier, @unchecked Sendable {
  static let shared: MainCourier = MainCourier()

  private static let mainQueueMark: DispatchSpecificKey<Bool> = {
    let key = DispatchSpecificKey<Bool>()
    DispatchQueue.main.setSpecific(key: key, value: true)
    return key
  }()

  /// Whether the caller is on the main actor. After `dispatchMain()`, that has no thread of its own.
  static var isCurrent: Bool { Thread.isMainThread || DispatchQueue.getSpecific(key: mainQueueMark) != nil }

  private let lock: NSLock = NSLock()
  private var waiting: [() -> Void] = []

  func deliver(_ call: @escaping () -> Void) {
    lock.withLock {
      waiting.append(call)
      // Started under the lock, so that whatever any sender enqueues on the main actor next comes after its call.
      if waiting.count == 1 { Task.detached { @MainActor in self.runWaiting() } }
    }
  }

  @MainActor
  private func runWaiting() {
    var calls = lock.withLock {
      defer { waiting = [] }
      return waiting
    }
    calls.reverse()
    while let call = calls.popLast() { call() }
  }
}
