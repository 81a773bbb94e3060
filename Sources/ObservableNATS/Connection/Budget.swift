#if NATS
  import Observable
  import Synchronization

  /// Counts the bytes that have come from the server and wait in mailboxes or for a dictionary's handlers.
  final class Budget: Sendable {
    /// Its bytes count until it is released.
    final class Charge: Sendable {
      private let size: Int
      private let budget: Budget

      init(_ size: Int, to budget: Budget) {
        (self.size, self.budget) = (size, budget)
        budget.add(size)
      }

      deinit { budget.add(-size) }
    }

    /// Charges the message that a thread is delivering, once, if any mailbox keeps it.
    final class Meter: MemoryMeter {
      private let budget: Budget
      @exclusivity(unchecked) private var size: Int = 0
      @exclusivity(unchecked) private var made: Charge?

      init(_ budget: Budget) { self.budget = budget }

      var charge: AnyObject {
        made = made ?? Charge(size, to: budget)
        return made!
      }

      func beginMessage(size: Int) { (self.size, made) = (size, nil) }
    }

    let limit: Int
    private let whole: Budget?
    private let bytes: Atomic<Int> = Atomic(0)
    private let waiters: Mutex<[@Sendable () -> Void]> = Mutex([])

    /// What a part counts, the whole counts too.
    init(limit: Int, partOf whole: Budget? = nil) { (self.limit, self.whole) = (limit, whole) }

    var used: Int { bytes.load(ordering: .relaxed) }

    /// A part is full only while the whole is too, so its limit is what it may always use.
    var isFull: Bool { used >= limit && whole?.isFull ?? true }

    /// Calls `action` at once if it is not full, and otherwise when some bytes have been freed. It must not block.
    func whenThereMayBeRoom(_ action: @escaping @Sendable () -> Void) {
      let hasRoom = (whole ?? self).waiters.withLock { waiters in
        guard isFull else { return true }
        waiters.append(action)
        return false
      }
      if hasRoom { action() }
    }

    private func add(_ size: Int) {
      bytes.add(size, ordering: .relaxed)
      if let whole { return whole.add(size) }
      if size < 0 { for action in waiters.withLock({ exchange(&$0, with: []) }) { action() } }
    }
  }
#endif
