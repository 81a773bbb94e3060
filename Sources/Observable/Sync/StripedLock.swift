/// A lock for state that many threads read and few write. A reader takes any one of its stripes, and a writer takes them all.
/// So readers neither wait for each other nor, as a rule, write to the same memory.
struct StripedLock<Scratch>: Sendable {
  private final class Stripe: @unchecked Sendable {
    let lock: Lock = Lock()
    @exclusivity(unchecked) var scratch: Scratch
    /// Keeps the next stripe off its cache line.
    private let padding: SIMD8<Int> = .zero

    init(_ scratch: Scratch) { self.scratch = scratch }
  }

  private let stripes: ContiguousArray<Stripe>

  init(scratch: Scratch) { stripes = ContiguousArray((0..<16).map { _ in Stripe(scratch) }) }

  /// `body` is lent some memory that no other reader is using.
  @inline(__always)
  func read<Result>(_ body: (inout Scratch) -> Result) -> Result {
    let own = Int(truncatingIfNeeded: (UInt64(UInt(bitPattern: Nesting.thread)) &* 0x9E37_79B9_7F4A_7C15) >> 60)
    var (index, stripe) = (own, Borrowed(stripes[own]))
    while !stripe.with({ $0.lock.tryLock() }) {
      index = (index + 1) % stripes.count
      stripe = Borrowed(stripes[index])
      guard index == own else { continue }
      stripe.with { $0.lock.lock() }
      break
    }
    defer { stripe.with { $0.lock.unlock() } }
    return stripe.with { body(&$0.scratch) }
  }

  func write<Result>(_ body: () -> Result) -> Result {
    for stripe in stripes { stripe.lock.lock() }
    defer { for stripe in stripes { stripe.lock.unlock() } }
    return body()
  }
}
