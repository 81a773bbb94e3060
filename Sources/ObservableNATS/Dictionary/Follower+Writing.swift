#if NATS
  import Foundation
  import Observable
  import Synchronization

  /// A write goes straight to the server, and ends when the watch has brought it back.
  extension Follower {
    /// The pause before a write is sent again, while a bucket's servers elect a leader.
    private static let electionPause: Duration = .milliseconds(250)

    /// Returns when the write is stored, and the copy shows it or a later one.
    func write(_ request: Request) async throws {
      try Task.checkCancellation()
      let (written, known) = (Completion(), published.withLock { $0 })
      if known.isMirror { throw named(NATSError(.notPermitted, "It is a mirror. Write to the bucket that it copies")) }
      let outcome = written.values()
      var number = try send(request, after: known.revision, written)
      deadlines.add(written)
      defer { deadlines.remove(written) }
      while true {
        do {
          return try await outcome.success(within: nil)
        } catch let error as NATSError where error.detail == .noLeader && known.isReplicated {
          // No server has taken it, so it is not stored twice. Only the deadline can come meanwhile.
          if let late = (try? await outcome.next(timeout: Self.electionPause)) ?? nil { throw named(late) }
          try Task.checkCancellation()
          guard published.withLock({ $0.isReplicated }) else { throw named(error) }
          number = try send(request, after: known.revision, written)
        } catch {
          shared.requests.forget(number)
          shared.queue.async { self.writes.remove(written, subject: request.subject) }
          guard let error = error as? NATSError else { throw error }
          guard error.kind == .timedOut || error.detail == .outage else { throw named(error) }
          throw named(NATSError(error.kind, "\(error). The write may yet be stored", detail: .unsure))
        }
      }
    }

    /// Removes the writes to the subject that have been shown. A key that a whole scan lacks has been purged or has expired.
    func shownWrites(to subject: String) -> [Completion] {
      guard let wholeAt = scan.wholeAt else { return [] }
      return writes.take(subject: subject, upTo: scan.entries[subject]?.revision ?? min(wholeAt, scan.revision))
    }

    func complete(_ writes: [Completion]) {
      if !writes.isEmpty { copy.then { for write in writes { write.send(nil) } } }
    }

    private func send(_ request: Request, after floor: UInt64, _ completion: Completion) throws(NATSError) -> Int {
      try shared.requests.ask(request) { [self] reply in
        // It is decoded before it reaches the queue, which is busy with the same write's entry.
        do throws(NATSError) {
          let revision = try bucket.revision(in: reply.get())
          shared.queue.async { self.didStore(request, at: revision, after: floor, completion) }
        } catch {
          completion.send(error)
        }
      }
    }

    private func didStore(_ request: Request, at revision: UInt64, after floor: UInt64, _ completion: Completion) {
      guard !isStopped else { return completion.send(.closed) }
      // Only a bucket that was made anew counts from below what was shown before the write.
      if scan.isWhole, revision <= min(floor, scan.revision) { restart() }
      // A removal's marker may have come and been forgotten.
      if request.header != nil, scan.isWhole, revision <= scan.revision, scan.entries[request.subject] == nil {
        return complete([completion])
      }
      writes.add(completion, subject: request.subject, revision: revision)
      complete(shownWrites(to: request.subject))
    }
  }
#endif
