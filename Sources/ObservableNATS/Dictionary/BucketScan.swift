#if NATS
  import Foundation

  /// What one watch has delivered of a bucket, from its start.
  ///
  /// The server counts a removed key for as long as its marker is there, so markers are kept to compare counts with. Old ones
  /// are forgotten and only counted, so that memory follows the live keys.
  struct BucketScan {
    struct Record {
      let revision: UInt64
      /// Absent for a removal.
      let payload: Data?
    }

    /// So many of the newest markers are always kept.
    private static let markerCount: Int = 1024

    /// By subject.
    private(set) var entries: [String: Record] = [:]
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
    /// The bucket's last revision when the scan became whole.
    private(set) var wholeAt: UInt64?
    /// Whether a revision has been left out since then. The server leaves out one that is replaced before its turn, but
    /// version 2.9.10 also all that a watch has yet to get when any subject is purged.
    private(set) var hasGaps: Bool = false
    /// The markers that may be forgotten, oldest first.
    private var markers: [(subject: String, revision: UInt64)] = []
    /// How many markers it has forgotten, at most, and the revision of the newest.
    private(set) var forgotten: (count: Int, revision: UInt64) = (0, 0)
    /// Whether some of them may have expired since the last comparison.
    private var mayForgottenBeGone: Bool = false

    var isWhole: Bool { wholeAt != nil }

    /// Returns `false` for an entry that it has had.
    ///
    /// - Parameters:
    ///   - entry: The entry.
    ///   - subject: Its subject.
    ///   - shown: The revision that an earlier scan has shown for it, if any.
    ///   - mayForget: Whether something else than the count tells of keys that go without a marker.
    mutating func add(_ entry: Record, subject: String, shown: UInt64? = nil, mayForget: Bool = true) -> Bool {
      deliveryCount += 1
      guard entry.revision > revision else { return false }
      if let wholeAt, entry.revision - 1 > max(revision, wholeAt) { hasGaps = true }
      revision = entry.revision
      if let shown { if shown > revision { behind.insert(subject) } else { behind.remove(subject) } }
      if entries.updateValue(entry, forKey: subject) == nil { firstSights.append(revision) }
      if entry.payload == nil, mayForget { markers.append((subject, revision)) }
      if markers.count == 2 * Self.markerCount { forgetOldMarkers() }
      return true
    }

    private mutating func forgetOldMarkers() {
      for (subject, revision) in markers.prefix(Self.markerCount) where entries[subject]?.revision == revision {
        (entries[subject], forgotten) = (nil, (forgotten.count + 1, revision))
      }
      markers.removeFirst(Self.markerCount)
      shrink()
    }

    private mutating func shrink() {
      guard entries.capacity > 8 * (entries.count + Self.markerCount) else { return }
      entries = Dictionary(uniqueKeysWithValues: Array(entries))
    }

    mutating func skip(to revision: UInt64) { self.revision = max(self.revision, revision) }

    /// Removes what has expired or been purged from the bucket's start, and returns those subjects. Until it has caught up
    /// with the status, an entry that is gone may just have been replaced.
    mutating func trim(to status: Bucket.Status) -> [String] {
      guard status.firstRevision > firstRevision, revision >= status.lastRevision else { return [] }
      if firstRevision <= forgotten.revision { mayForgottenBeGone = true }
      firstRevision = status.firstRevision
      let gone = entries.filter { $0.value.revision < status.firstRevision }.map(\.key)
      for subject in gone { entries[subject] = nil }
      shrink()
      return gone
    }

    /// How many keys that the status counts it has not had, or `nil` if more is sure to come. Reaching the last revision
    /// is not enough to have all: a key that is written again before its turn comes only later.
    func shortfall(from status: Bucket.Status) -> Int? {
      // The last entry may be gone, and then only the count shows that all have come. But a server that has fallen behind
      // can reach that count with older entries.
      guard revision >= status.lastRevision || deliveryCount >= status.entryCount && behind.isEmpty else { return nil }
      return max(0, status.keyCount - keyCount(at: status.lastRevision) - forgotten.count)
    }

    mutating func complete(by status: Bucket.Status, surplus: Int) {
      (wholeAt, self.surplus, behind) = (status.lastRevision, surplus, [])
      forgotten.count = max(0, min(forgotten.count, status.keyCount - keyCount(at: status.lastRevision)))
      firstSights = firstSights.filter { $0 > status.lastRevision }
    }

    /// Whether the bucket has lost keys without a word. It must have caught up with the status, and been trimmed to it.
    ///
    /// - Parameters:
    ///   - status: Later than any that it has been given.
    ///   - isQuiet: Nothing was written between the status before and this one, so no key can be late.
    mutating func differs(from status: Bucket.Status, isQuiet: Bool) -> Bool {
      let newKeyCount = firstSights.count { $0 <= status.lastRevision }
      firstSights = firstSights.filter { $0 > status.lastRevision }
      // What the server counts beside the known keys is the forgotten markers. A key that looks new may have been one of them.
      let others = status.keyCount - keyCount(at: status.lastRevision) - surplus
      let (least, most) = (mayForgottenBeGone ? 0 : max(0, forgotten.count - newKeyCount), forgotten.count)
      (forgotten.count, mayForgottenBeGone) = (max(0, min(most, others)), false)
      return others < least || isQuiet && others > most
    }

    private func keyCount(at revision: UInt64) -> Int {
      entries.count - firstSights.reversed().prefix { $0 > revision }.count
    }
  }
#endif
