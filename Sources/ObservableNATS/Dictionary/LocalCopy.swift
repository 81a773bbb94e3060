#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// The side of a shared dictionary that runs the client's code: the decoder, and the handlers of its contents and of
  /// `isCurrent`. It has a queue of its own, so a busy handler keeps no follower from noticing that it has fallen behind.
  final class LocalCopy: Sendable {
    /// Without a payload, it is a removal.
    typealias Change = (subject: String, payload: Data?)

    /// The dictionary, whatever the type of its values. Until it is shared, nobody else can see it.
    struct Contents: Sendable {
      let apply: @Sendable ([Change], _ isShared: Bool, _ isMirror: Bool) -> Void
      let finish: @Sendable () -> Void
      let pendingWork: @Sendable () -> PendingWork
    }

    let isCurrent: ObservableValue<Bool> = ObservableValue(false)
    private let contents: Contents
    private let budget: Budget
    private let queue: DispatchQueue = DispatchQueue(label: "ObservableNATS.dictionary")
    /// Sets `isCurrent` while the other is held up.
    private let sideQueue: DispatchQueue = DispatchQueue(label: "ObservableNATS.isCurrent")
    /// How often it has been doubted, and what that count was when the scan that it shows was completed.
    private let doubts: Mutex<(count: Int, settled: Int?)> = Mutex((0, nil))
    private let queuedCount: Atomic<Int> = Atomic(0)
    private let begunCount: Atomic<Int> = Atomic(0)
    private let queuedAtLastLook: Atomic<Int> = Atomic(0)

    /// It may always use a little, so that a flood elsewhere on the connection does not stop it.
    init(_ contents: Contents, budget whole: Budget) {
      (self.contents, budget) = (contents, Budget(limit: min(whole.limit, 256 << 10), partOf: whole))
    }

    /// Whether too much waits for its handlers.
    var isOverloaded: Bool { budget.isFull }

    var pendingWork: PendingWork {
      PendingWork { object in
        queue.async { extendLifetime(object) }
      } progress: { [self] in
        begunCount.load(ordering: .relaxed)
      } then: { [self] in
        PendingWork([contents.pendingWork(), isCurrent.pendingWork])
      }
    }

    /// Whether something that waited at the last call of this still waits.
    func hasStalled() -> Bool {
      begunCount.load(ordering: .relaxed)
        < queuedAtLastLook.exchange(queuedCount.load(ordering: .relaxed), ordering: .relaxed)
    }

    /// Shows single changes of a copy that is whole, and then completes the writes.
    func show(_ changes: [Change], isMirror: Bool, completing writes: [Completion]) {
      let size = Self.size(of: changes)
      let charge = Mutex<Budget.Charge?>(Budget.Charge(size, to: budget))
      then { [self] in
        charge.withLock { $0 = nil }
        apply(changes, size: size, isShared: true, isMirror: isMirror)
        for write in writes { write.send(nil) }
      }
    }

    /// Shows the difference that a whole scan has found. The copy is then current, unless it has been doubted meanwhile.
    func settle(_ changes: [Change], isShared: Bool, isMirror: Bool) {
      let count = doubts.withLock { $0.count }
      then { [self] in
        publish()
        apply(changes, size: Self.size(of: changes), isShared: isShared, isMirror: isMirror)
        doubts.withLock { $0.settled = count }
        publish()
      }
    }

    func doubt() {
      doubts.withLock { $0.count += 1 }
      sideQueue.async { self.publish() }
    }

    /// Runs `action` when the immediate handlers have had all that was shown.
    func then(_ action: @escaping @Sendable () -> Void) {
      queuedCount.add(1, ordering: .relaxed)
      queue.async { [self] in
        begunCount.add(1, ordering: .relaxed)
        action()
      }
    }

    /// The same, once it is not overloaded either.
    func whenReady(_ action: @escaping @Sendable () -> Void) {
      then { [weak self] in
        guard let self, isOverloaded else { return action() }
        // The budget calls under a mailbox's locks, where the last reference to this must not go.
        let retry: @Sendable () -> Void = { [weak self] in self?.whenReady(action) }
        budget.whenThereMayBeRoom { [queue] in queue.async(execute: retry) }
      }
    }

    /// Ends the subscriptions. It does not wait for the queue.
    func end() {
      doubts.withLock { $0.count = .min }  // It stays negative, and so is never current again.
      publish()
      isCurrent.finish()
      contents.finish()
    }

    private func apply(_ changes: [Change], size: Int, isShared: Bool, isMirror: Bool) {
      guard !changes.isEmpty else { return }
      let meter = Budget.Meter(budget)
      meter.beginMessage(size: size)
      Metering.run(with: meter) { contents.apply(changes, isShared, isMirror) }
    }

    /// Threads may come here in any order, so each sets what is true by then.
    private func publish() {
      try? isCurrent.modify { shown in
        guard shown != doubts.withLock({ $0.count >= 0 && $0.count == $0.settled }) else { throw CancellationError() }
        shown.toggle()
      }
    }

    private static func size(of changes: [Change]) -> Int {
      changes.reduce(0) { $0 + $1.subject.utf8.count + ($1.payload?.count ?? 0) + Message.overhead }
    }
  }
#endif
