#if NATS
  import Foundation
  import Observable

  /// The entries that one presence holds. It writes each again at a third of the bucket's lifetime, so two renewals in a row
  /// must fail before one expires.
  ///
  /// Only the followers' queue touches it.
  final class Holds: @unchecked Sendable {
    /// One subject's hold.
    private struct Slot {
      let key: String
      var payload: Data
      /// Its token subscribes to this, so finishing it ends the token. Absent once the entry is to be removed.
      var life: Emitter<Void>?
      /// That of a later hold which has failed, but may yet be stored.
      var unsurePayload: Data?
      var question: Int?
    }

    private let bucket: Bucket
    private let shared: Followers.Shared
    /// The payload that the copy shows for a subject.
    private let shown: (String) -> Data?
    private let timer: QueueTimer
    private var period: Duration = .zero
    private var slots: [String: Slot] = [:]
    /// How many first writes are under way for a subject. Meanwhile nothing else is written to it.
    private var beginning: [String: Int] = [:]

    init(_ bucket: Bucket, shared: Followers.Shared, shown: @escaping (String) -> Data?) {
      (self.bucket, self.shared, self.shown, timer) = (bucket, shared, shown, QueueTimer(on: shared.queue))
    }

    func setLifetime(_ lifetime: Duration) {
      guard exchange(&period, with: lifetime / 3) != period else { return }
      renewAll()
      startTimer()
    }

    func willWrite(to subject: String) { beginning[subject, default: 0] += 1 }

    /// With `life`, the copy shows the write or a later one. Without, the write has failed.
    func didWrite(_ payload: Data, key: String, to subject: String, life: Emitter<Void>?, mayBeStored: Bool) {
      beginning[subject] = beginning[subject].flatMap { $0 > 1 ? $0 - 1 : nil }
      let (earlier, wasIdle) = (slots[subject], slots.isEmpty)
      if let life, let earlier, earlier.life != nil, earlier.payload != payload, earlier.payload == shown(subject) {
        life.finish()  // The two overlapped, and the server took the other last.
      } else if life != nil || earlier == nil && mayBeStored {
        if let question = earlier?.question { shared.requests.forget(question) }
        slots[subject] = Slot(key: key, payload: payload, life: life)
        earlier?.life?.finish()
      } else if mayBeStored {
        slots[subject]?.unsurePayload = payload
      }
      if life == nil || slots[subject]?.life == nil { renew(subject) }
      if wasIdle { startTimer() }
    }

    /// The token of that hold has ended.
    func release(_ subject: String, life: ObjectIdentifier) {
      guard slots[subject]?.life.map(ObjectIdentifier.init) == life else { return }
      slots[subject]?.life = nil
      renew(subject)
    }

    func renewAll() { for subject in slots.keys { renew(subject) } }

    /// Removes all of its entries.
    func end() {
      beginning = [:]
      for subject in slots.keys { slots[subject]?.life.take()?.finish() }
      renewAll()
      slots = [:]
      timer.stop()
    }

    private func startTimer() {
      guard !slots.isEmpty else { return }
      timer.start(at: .now() + period, every: period) { [self] in if slots.isEmpty { timer.stop() } else { renewAll() }
      }
    }

    /// Writes the entry, or its removal. A failure is left to the next turn.
    private func renew(_ subject: String) {
      guard beginning[subject] == nil, let slot = slots[subject] else { return }
      if let question = slot.question { shared.requests.forget(question) }
      // Another holder has taken the key.
      if let other = shown(subject), other != slot.payload, other != slot.unsurePayload {
        slots[subject] = nil
        slot.life?.finish()
        return
      }
      let isRemoval = slot.life == nil
      slots[subject]?.question = try? shared.requests.ask(bucket.write(isRemoval ? nil : slot.payload, key: slot.key)) {
        [self] reply in
        let result = Result { () throws(NATSError) in try bucket.revision(in: reply.get()) }
        shared.queue.async { self.didRenew(subject, isRemoval: isRemoval, result) }
      }
    }

    private func didRenew(_ subject: String, isRemoval: Bool, _ result: Result<UInt64, NATSError>) {
      if case .failure(let error) = result {
        // The connection and the follower report these.
        if error.detail == .outage || error.detail == .noLeader { return }
        shared.reporter.report(error.prefixed("Bucket \(bucket.name): renewing or removing \(subject.quoted) failed"))
      }
      if isRemoval, slots[subject]?.life == nil { slots[subject] = nil }
    }
  }
#endif
