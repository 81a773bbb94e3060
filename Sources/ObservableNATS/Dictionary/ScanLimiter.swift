#if NATS
  /// Lets a connection read only a few buckets at a time. A server sends each as fast as it can, and drops a client for which
  /// too much waits. After an outage, that would happen again at each attempt.
  ///
  /// Only the followers' queue touches it.
  final class ScanLimiter: @unchecked Sendable {
    /// How many bytes of buckets may be read at once. A large bucket counts as less, so that small ones are read beside it.
    private static let (limit, largest): (Int, Int) = (4 << 20, 3 << 20)

    private var running: [ObjectIdentifier: Int] = [:]
    private var used: Int = 0
    private var waiting: [(reader: ObjectIdentifier, size: Int, resume: () -> Void)] = []

    /// Returns whether the reader may go on. If not, `resume` is called when it may.
    func enter(_ reader: AnyObject, size: Int, resume: @escaping () -> Void) -> Bool {
      let (reader, size) = (ObjectIdentifier(reader), min(size, Self.largest))
      if running[reader] != nil || admit(reader, size: size) { return true }
      waiting.append((reader, size, resume))
      return false
    }

    func leave(_ reader: AnyObject) {
      waiting.removeAll { $0.reader == ObjectIdentifier(reader) }
      guard let size = running.removeValue(forKey: ObjectIdentifier(reader)) else { return }
      used -= size
      var admitted: [() -> Void] = []
      for next in exchange(&waiting, with: []) {
        if admit(next.reader, size: next.size) { admitted.append(next.resume) } else { waiting.append(next) }
      }
      for resume in admitted { resume() }
    }

    private func admit(_ reader: ObjectIdentifier, size: Int) -> Bool {
      guard used + size <= Self.limit else { return false }
      (running[reader], used) = (size, used + size)
      return true
    }
  }
#endif
