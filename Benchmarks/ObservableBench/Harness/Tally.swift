/// A sum on a cache line of its own, for one thread at a time.
final class Tally: Sendable {
  let tick: Tick = Tick(
    sum: UnsafeMutableRawPointer.allocate(byteCount: 128, alignment: 128).initializeMemory(as: Int.self, to: 0))

  deinit { tick.sum.deallocate() }

  @inline(never)
  func add(_ amount: Int) { tick.sum.pointee &+= amount }

  /// Returns the sum, and starts again.
  func take() -> Int {
    defer { tick.sum.pointee = 0 }
    return tick.sum.pointee
  }
}
