/// One link of a box's chain of changes.
@usableFromInline
struct Change<Value> {
  @usableFromInline
  let new: Value
  @usableFromInline
  let old: Value
  /// The change's place in the chain. An initial value, which is for one subscriber alone, has `Int.max`.
  @usableFromInline
  let version: Int

  @inlinable @inline(__always)
  init(new: Value, old: Value, version: Int) { (self.new, self.old, self.version) = (new, old, version) }
}
