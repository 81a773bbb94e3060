#if NATS
  import Observable

  /// Writes that are stored, and whose callers wait for the copy to show them.
  ///
  /// Each waits for an entry of its own key. Having passed its revision is not enough, for the server does not send an
  /// entry that is replaced before its turn.
  struct Writes {
    private var waiting: [String: ArraySlice<(revision: UInt64, outcome: Completion)>] = [:]

    var subjects: [String] { Array(waiting.keys) }

    /// The server answers in the order of the revisions.
    mutating func add(_ outcome: Completion, subject: String, revision: UInt64) {
      waiting[subject, default: []].append((revision, outcome))
    }

    mutating func remove(_ outcome: Completion, subject: String) {
      waiting[subject]?.removeAll { $0.outcome === outcome }
      if waiting[subject]?.isEmpty == true { waiting[subject] = nil }
    }

    /// Removes those up to the revision.
    mutating func take(subject: String, upTo revision: UInt64) -> [Completion] {
      guard let writes = waiting.removeValue(forKey: subject) else { return [] }
      let due = writes.prefix { $0.revision <= revision }
      if due.count < writes.count { waiting[subject] = writes.dropFirst(due.count) }
      return due.map(\.outcome)
    }
  }
#endif
