extension Sequence where Element: Hashable {
  /// Each element once, where it first appears.
  func withoutRepeats() -> [Element] {
    var seen: Set<Element> = []
    return filter { seen.insert($0).inserted }
  }
}
