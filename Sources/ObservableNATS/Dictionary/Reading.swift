#if NATS
  import Foundation

  /// What one watch has delivered of a bucket, from its start.
  struct Reading {
    struct Entry {
      let revision: UInt64
      /// Absent for a removal.
      let payload: Data?
    }

    /// By subject.
    private(set) var entries: [String: Entry] = [:]
    /// Everything up to here has been delivered, or is gone.
    private(set) var revision: UInt64 = 0
    private(set) var deliveryCount: UInt64 = 0
    private var firstRevision: UInt64 = 0
    /// The revision at which each key was first seen, back to the last status that it was compared with.
    private var firstSights: [UInt64] = []
    /// The subjects whose entry is older than the one that the copy shows, until it is whole.
    private var behind: Set<String> = []
    /// How many more keys the server counted than it delivered. Its count can be wrong.
    private var surplus: Int = 0
    /// The bucket's last revision when the reading became whole.
    private(set) var wholeAt: UInt64?
    /// Whether a revision has been left out since then. The server leaves out one that is replaced before its turn, but
    /// version 2.9.10 also all that a watch has yet to get when any subject is purged.
    private(set) var hasGaps: Bool = false

    var isWhole: Bool { wholeAt != nil }

    /// Returns `false` for an entry that it has had. `shown` is that of an earlier reading.
    mutating func add(_ entry: Entry, subject: String, shown: Entry? = nil) -> Bool {
      deliveryCount += 1
      guard entry.revision > revision else { return false }
      if let wholeAt, entry.revision - 1 > max(revision, wholeAt) { hasGaps = true }
      revision = entry.revision
      if let shown { if shown.revision > revision { behind.insert(subject) } else { behind.remove(subject) } }
      if entries.updateValue(entry, forKey: subject) == nil { firstSights.append(revision) }
      return true
    }

    mutating func skip(to revision: UInt64) { self.revision = max(self.revision, revision) }

    /// Removes what has expired or been purged from the bucket's start, and returns those subjects. Until it has caught up
    /// with the status, an entry that is gone may just have been replaced.
    mutating func trim(to status: Bucket.Status) -> [String] {
      guard status.firstRevision > firstRevision, revision >= status.lastRevision else { return [] }
      firstRevision = status.firstRevision
      let gone = entries.filter { $0.value.revision < status.firstRevision }.map(\.key)
      for subject in gone { entries[subject] = nil }
      return gone
    }

    /// How many keys that the status counts it has not had, or `nil` if more is sure to come. Reaching the last revision
    /// is not enough to have all: a key that is written again before its turn comes only later.
    func shortfall(from status: Bucket.Status) -> Int? {
      // The last entry may be gone, and then only the count shows that all have come. But a server that has fallen behind
      // can reach that count with older entries.
      guard revision >= status.lastRevision || deliveryCount >= status.entryCount && behind.isEmpty else { return nil }
      return max(0, status.keyCount - keyCount(at: status.lastRevision))
    }

    mutating func complete(by status: Bucket.Status, surplus: Int) {
      (wholeAt, self.surplus, behind) = (status.lastRevision, surplus, [])
      firstSights = firstSights.filter { $0 > status.lastRevision }
    }

    /// Whether the bucket has lost keys without a word. It must have caught up with the status, and been trimmed to it.
    ///
    /// - Parameters:
    ///   - status: Later than any that it has been given.
    ///   - isQuiet: Nothing was written between the status before and this one, so no key can be late.
    mutating func differs(from status: Bucket.Status, isQuiet: Bool) -> Bool {
      firstSights = firstSights.filter { $0 > status.lastRevision }
      let count = keyCount(at: status.lastRevision) + surplus
      return count > status.keyCount || isQuiet && count < status.keyCount
    }

    private func keyCount(at revision: UInt64) -> Int {
      entries.count - firstSights.reversed().prefix { $0 > revision }.count
    }
  }
#endif
