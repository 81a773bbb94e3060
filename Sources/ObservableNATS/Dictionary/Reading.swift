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
    /// The revision at which each key was first seen, until the reading is whole.
    private var firstSights: [UInt64]? = []
    /// How many more keys the server counted than it delivered. Its count can be wrong.
    private var surplus: Int = 0

    var isWhole: Bool { firstSights == nil }

    /// Returns `false` for an entry that it has had.
    mutating func add(_ entry: Entry, subject: String) -> Bool {
      deliveryCount += 1
      guard entry.revision > revision else { return false }
      revision = entry.revision
      if entries.updateValue(entry, forKey: subject) == nil { firstSights?.append(revision) }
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

    /// Becomes whole if it has had every key that the status counts. Reaching the last revision is not enough: a key that
    /// is written again before its turn comes only later.
    ///
    /// - Parameters:
    ///   - status: One from before the watch began, or any later one.
    ///   - isQuiet: Nothing was written between the status before and this one, so no key can be late.
    mutating func complete(by status: Bucket.Status, isQuiet: Bool) {
      // The last entry may be gone, and then only the count shows that all have come.
      let hasReached = revision >= status.lastRevision
      guard let firstSights, hasReached || deliveryCount >= status.entryCount else { return }
      let seen = firstSights.lastIndex { $0 <= status.lastRevision }.map { $0 + 1 } ?? 0
      guard seen >= status.keyCount || hasReached && isQuiet else { return }
      (self.firstSights, surplus) = (nil, max(0, status.keyCount - seen))
    }

    /// Whether the bucket has lost keys without a word. That shows only when the two are at one revision.
    func differs(from status: Bucket.Status) -> Bool {
      revision == status.lastRevision && entries.count + surplus != status.keyCount
    }
  }
#endif
