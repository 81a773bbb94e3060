#if NATS
  import Observable

  /// Writes that are stored, and whose callers wait for the copy to show them.
  ///
  /// Each waits for an entry of its own key. Having passed its revision is not enough, for the server does not send an
  /// entry that is replaced before its turn.
  struct Writes {
    private var waiting: [String: ArraySlice<(revision: UInt64, outcome: Outcome)>] = [:]

    var subjects: [String] { Array(waiting.keys) }

    /// The server answers in the order of the revisions.
    mutating func add(_ outcome: Outcome, subject: String, revision: UInt64) {
      waiting[subject, default: []].append((revision, outcome))
    }

    mutating func remove(_ outcome: Outcome, subject: String) {
      waiting[subject]?.removeAll { $0.outcome === outcome }
      if waiting[subject]?.isEmpty == true { waiting[subject] = nil }
    }

    mutating func end(subject: String, upTo revision: UInt64, with error: NATSError? = nil) {
      guard var writes = waiting.removeValue(forKey: subject) else { return }
      while let write = writes.first, write.revision <= revision {
        writes.removeFirst()
        write.outcome.send(error)
      }
      if !writes.isEmpty { waiting[subject] = writes }
    }
  }
#endif
