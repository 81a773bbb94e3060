/// The implementation that stores a source's observers and walks them.
///
/// Both backends keep the same promises; they differ in speed and in what they need.
public enum Backend: Sendable, Hashable, CaseIterable {
  /// Lock-free notification on Concurrency Kit. It needs Linux and the package trait `ConcurrencyKit`; asking for
  /// it without them gets ``dispatch``.
  case concurrencyKit

  /// Plain Swift, synchronised with Dispatch.
  case dispatch

  /// The backends in this build, fastest first.
  public static var available: [Backend] {
    #if CK_BACKEND
      [.concurrencyKit, .dispatch]
    #else
      [.dispatch]
    #endif
  }

  /// The backend of a source that names none: the fastest one available.
  public static var `default`: Backend {
    #if CK_BACKEND
      .concurrencyKit
    #else
      .dispatch
    #endif
  }
}
