import Foundation

/// Tells whether `MainActor.assumeIsolated` would hold here, which Swift can only answer by trapping.
///
/// The main actor is wherever the main queue is, and that need not be the process's first thread, which is all that
/// `Thread.isMainThread` looks at. After `dispatchMain()` the queue has no thread of its own. And on Linux it belongs to
/// the thread that loaded Foundation, which for a plug-in can be any.
enum MainThread {
  /// The main queue's mark is hidden inside another queue's `sync`, so the thread counts too.
  static var isOnMainActor: Bool { DispatchQueue.getSpecific(key: mark) != nil || kind.with(\.ownsMainQueue) }

  private static let mark: DispatchSpecificKey<Bool> = {
    let key = DispatchSpecificKey<Bool>()
    DispatchQueue.main.setSpecific(key: key, value: true)
    return key
  }()

  private static let kind: ThreadLocal<Kind> = ThreadLocal { Kind() }

  /// Asking Foundation can take a microsecond, so each thread asks once.
  private final class Kind {
    /// The main run loop is that of the thread that loaded Foundation.
    let ownsMainQueue: Bool = Thread.isMainThread && RunLoop.current === RunLoop.main
  }
}
