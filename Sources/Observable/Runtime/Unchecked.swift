/// Carries a value to another thread where the compiler cannot see that this is safe. Each use says why it is.
@usableFromInline
struct Unchecked<Value>: @unchecked Sendable {
  @usableFromInline
  let value: Value

  @inlinable
  init(_ value: Value) { self.value = value }
}
