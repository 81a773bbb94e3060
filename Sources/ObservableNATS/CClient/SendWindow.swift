#if NATS
  /// How many bytes may go out before the server must answer.
  ///
  /// A write that has to wait holds the lock that the C client's reader needs, so two peers that both filled their sockets would
  /// each wait for the other. The window is therefore small, and grows only while distance is what holds the sender back.
  struct SendWindow {
    private static let sizes: ClosedRange<Int> = 256 << 10...2 << 20
    /// With a shorter round trip, the smallest window already carries 10 MB a second.
    private static let far: Duration = .milliseconds(25)

    private var size: Int = sizes.lowerBound
    private var shortestRoundTrip: Duration?
    var unconfirmedBytes: Int = 0

    var isFull: Bool { unconfirmedBytes >= size }

    mutating func confirm(after roundTrip: Duration) {
      let shortest = min(roundTrip, shortestRoundTrip ?? roundTrip)
      if shortest < Self.far || roundTrip > shortest * 4 {
        size = max(size / 2, Self.sizes.lowerBound)
      } else if isFull, roundTrip < shortest * 2 {
        size = min(size * 2, Self.sizes.upperBound)
      }
      (shortestRoundTrip, unconfirmedBytes) = (shortest, 0)
    }
  }
#endif
