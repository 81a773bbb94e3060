/// Finds the subscribers whose patterns match a key, in a time that does not grow with the other patterns.
///
/// It is a trie whose nodes are only hashes: that of a pattern's first word, of its first two, and so on. An array counts the
/// nodes by their low bits, which tells a search where it is worth going on. That may mislead it now and then, so each
/// pattern that it arrives at is compared with the key.
@usableFromInline
final class PatternIndex: @unchecked Sendable {
  /// One pattern of one subscription.
  @usableFromInline
  final class Interest: Sendable {
    @usableFromInline
    let registration: any Registration
    fileprivate let pattern: TopicPattern
    fileprivate let serial: Int

    fileprivate init(_ pattern: TopicPattern, of registration: any Registration) {
      (self.pattern, self.registration, serial) = (pattern, registration, registration.serial)
    }
  }

  /// A search appends the nodes that it has yet to go on from to the scratch memory, which is emptied only now and then.
  private let lock: StripedLock<ContiguousArray<UInt64>> = StripedLock(scratch: [])
  private let root: UInt64 = .random(in: 0 ... .max)
  // The lock guards these.
  /// Its length is a power of two, and at least eight times the number of words.
  @exclusivity(unchecked) private var nodeCounts: ContiguousArray<UInt32> = [0]
  @exclusivity(unchecked) private var wordCount: Int = 0
  /// By the node of the whole pattern.
  @exclusivity(unchecked) private var interests: MultiMap<UInt64, Interest> = MultiMap()

  /// Returns the subscription's interests from now on. A send sees either all of the old ones or all of these.
  func replace(_ old: [Interest], with patterns: Set<TopicPattern>, of registration: any Registration) -> [Interest] {
    let kept = old.filter { patterns.contains($0.pattern) }
    let gone = old.filter { !patterns.contains($0.pattern) }
    let added = patterns.subtracting(kept.map(\.pattern)).map { Interest($0, of: registration) }
    lock.write {
      for interest in gone { interests.remove(interest, at: count(interest.pattern, by: -1)) }
      for interest in added { interests.insert(interest, at: count(interest.pattern, by: 1)) }
      guard wordCount * 8 > nodeCounts.count || wordCount * 64 + 512 < nodeCounts.count else { return }
      nodeCounts = ContiguousArray(repeating: 0, count: 1 << (Int.bitWidth - (wordCount * 12).leadingZeroBitCount))
      wordCount = 0
      for interest in interests.all { _ = count(interest.pattern, by: 1) }
    }
    return kept + added
  }

  /// One for each subscription, in the order of subscribing.
  @usableFromInline
  func interests(in key: String) -> [Interest] {
    let found = TopicPattern.withBytes(of: key) { key in lock.read { search(for: key, &$0) } }
    return found.count > 1 ? Self.withoutRepeats(found.sorted { $0.serial < $1.serial }) : found
  }

  private static func withoutRepeats(_ found: [Interest]) -> [Interest] {
    found.indices.filter { $0 == 0 || found[$0 - 1].serial != found[$0].serial }.map { found[$0] }
  }

  private func search(for key: TopicPattern.Bytes, _ nodes: inout ContiguousArray<UInt64>) -> [Interest] {
    var (found, words, start) = ([Interest](), TopicPattern.Words(key), nodes.count)
    nodes.append(root)
    while start < nodes.count, let word = words.next() {
      let (hash, end) = (hash(of: .plain(word)), nodes.count)
      while start < end {
        let node = nodes[start]
        if let rest = child(of: node, self.hash(of: .rest)) { collect(at: rest, for: key, into: &found) }
        if let any = child(of: node, self.hash(of: .any)) { nodes.append(any) }
        if let plain = child(of: node, hash) { nodes.append(plain) }
        start += 1
      }
    }
    for index in start..<nodes.count { collect(at: nodes[index], for: key, into: &found) }
    if nodes.count > 256 { nodes.removeAll(keepingCapacity: nodes.count < 512) }
    return found
  }

  private func collect(at node: UInt64, for key: TopicPattern.Bytes, into found: inout [Interest]) {
    interests.forEach(at: node) { if $0.pattern.matches(key) { found.append($0) } }
  }

  /// Adds to the counts of its nodes, and returns the last of those.
  private func count(_ pattern: TopicPattern, by change: Int) -> UInt64 {
    var node = root
    pattern.forEachWord { word in
      node = Self.mix(node, hash(of: word))
      nodeCounts[place(of: node)] &+= UInt32(truncatingIfNeeded: change)
      wordCount += change
    }
    return node
  }

  @inline(__always)
  private func child(of node: UInt64, _ word: UInt64) -> UInt64? {
    let child = Self.mix(node, word)
    return nodeCounts[place(of: child)] > 0 ? child : nil
  }

  @inline(__always)
  private func place(of node: UInt64) -> Int { Int(truncatingIfNeeded: node) & (nodeCounts.count &- 1) }

  /// The root is random, so nobody can choose words that clash.
  @inline(__always)
  private func hash(of word: TopicPattern.Word) -> UInt64 {
    switch word {
    case .any: return 1
    case .rest: return 2
    case .plain(let bytes):
      var (hash, eight): (UInt64, UInt64) = (root, 0)
      for index in bytes.indices {
        eight = eight << 8 | UInt64(bytes[index])
        if index % 8 == 7 { hash = Self.mix(hash, eight) }
      }
      return Self.mix(hash, eight) &+ UInt64(bytes.count)
    }
  }

  @inline(__always)
  private static func mix(_ left: UInt64, _ right: UInt64) -> UInt64 {
    let product = (left ^ right).multipliedFullWidth(by: 0x9E37_79B9_7F4A_7C15)
    return product.high ^ product.low
  }
}
