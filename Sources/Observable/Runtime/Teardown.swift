/// Releases whatever may run a client's `deinit`, without recursing far.
///
/// A handler may hold the last reference to another source or token, whose handler holds the next. Deep in such a
/// chain, a release waits for the outermost one, which goes on in a loop.
final class Teardown {
  private static var deepest: Int { 64 }
  private static let local: ThreadLocal<Teardown> = ThreadLocal { Teardown() }

  @exclusivity(unchecked) private var depth: Int = 0
  @exclusivity(unchecked) private var postponed: [Any] = []

  /// Hold no lock.
  @inline(__always)
  static func release<Garbage>(_ garbage: inout Garbage?) {
    local.with { this in
      guard this.depth < deepest else { return this.postpone(garbage.take()) }
      this.depth += 1
      garbage = nil
      if this.depth == 1, !this.postponed.isEmpty { this.releasePostponed() }
      this.depth -= 1
    }
  }

  /// For a closure. Passed in place to a generic function, that would be copied, and released only after the call.
  @inline(__always)
  static func release<Garbage>(taking take: () -> Garbage) {
    var garbage = Optional(take())
    release(&garbage)
  }

  @inline(never)
  private func postpone(_ garbage: some Any) { postponed.append(garbage) }

  @inline(never)
  private func releasePostponed() {
    // Swift 6.2 destroys what `popLast` returns in its old place, where a deinit may be postponing more.
    while !postponed.isEmpty { extendLifetime(exchange(&postponed, with: [])) }
  }
}
