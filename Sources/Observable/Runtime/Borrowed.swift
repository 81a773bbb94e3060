/// A reference that is not counted, for a hot path on which something else keeps the object alive.
@usableFromInline
struct Borrowed<Object: AnyObject>: Equatable, @unchecked Sendable {
  @usableFromInline
  let reference: Unmanaged<Object>

  @inlinable @inline(__always)
  init(_ object: Object) { reference = .passUnretained(object) }

  @inlinable @inline(__always)
  func with<Result>(_ body: (Object) -> Result) -> Result { reference._withUnsafeGuaranteedRef(body) }

  @inlinable @inline(__always)
  static func == (left: Borrowed, right: Borrowed) -> Bool { left.reference.toOpaque() == right.reference.toOpaque() }
}
