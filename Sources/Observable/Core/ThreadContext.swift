import Foundation

#if CK_BACKEND
  import CObserverCore
#endif

/// What the library is doing on one thread. Only that thread touches it.
final class ThreadContext {
  /// The most notifications that may nest, and the most writes to boxes that may each cause the next.
  static var cycleLimit: Int { 4096 }

  /// Notifications may always nest this deep.
  private static var promisedDepth: Int { 1024 }

  /// Notifications under way, apart from those that the C core counts itself.
  private var depth: Int = 0
  private var outermostStackAddress: Int = 0

  /// How many writes to boxes led to the change that this thread is delivering, or 0 if it is delivering none.
  var writeGeneration: Int = 0

  /// How many `modify` closures are running.
  var modifyDepth: Int = 0

  /// How many tokens are cancelling because they were released, each from within the one before.
  var tokenDepth: Int = 0

  /// Cancellations that the outermost of those has yet to make.
  var postponedCancellations: [any Registration] = []

  var isInsideCallback: Bool { totalDepth > 0 }

  private var totalDepth: Int {
    #if CK_BACKEND
      depth + oc_depth()
    #else
      depth
    #endif
  }

  func beginNotification() {
    if depth == 0 { outermostStackAddress = Self.stackAddress() }
    if totalDepth >= Self.cycleLimit || (depth >= Self.promisedDepth && isStackNearlyFull) {
      fatalError(
        "Observable: notification cycle: more nested notifications than \(Self.cycleLimit), "
          + "or than the thread's stack can hold")
    }
    depth += 1
  }

  func endNotification() { depth -= 1 }

  /// With large frames, as in a debug build, a cycle would overflow the stack before it reached the limit.
  private var isStackNearlyFull: Bool {
    abs(outermostStackAddress - Self.stackAddress()) > Thread.current.stackSize / 8 * 7
  }

  private static func stackAddress() -> Int {
    var local = 0
    return withUnsafeMutablePointer(to: &local) { Int(bitPattern: $0) }
  }
}

extension ThreadContext {
  #if os(Windows)
    static var current: ThreadContext {
      let storage = Thread.current.threadDictionary
      if let context = storage["Observable.ThreadContext"] as? ThreadContext { return context }
      let context = ThreadContext()
      storage["Observable.ThreadContext"] = context
      return context
    }
  #else
    private static let key: pthread_key_t = {
      var key = pthread_key_t()
      let status = pthread_key_create(&key) { (context: UnsafeMutableRawPointer?) in
        if let context { Unmanaged<ThreadContext>.fromOpaque(context).release() }
      }
      guard status == 0 else { fatalError("Observable: no thread-local key is left") }
      return key
    }()

    static var current: ThreadContext {
      if let context = pthread_getspecific(key) { return Unmanaged.fromOpaque(context).takeUnretainedValue() }
      let context = ThreadContext()
      guard pthread_setspecific(key, Unmanaged.passRetained(context).toOpaque()) == 0 else {
        fatalError("Observable: out of memory for a thread's record")
      }
      return context
    }
  #endif
}
