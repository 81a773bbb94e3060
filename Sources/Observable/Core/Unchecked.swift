/// Carries a value to another thread where the compiler cannot see that this is safe. Each use says why it is.
struct Unchecked<Value>: @unchecked Sendable {
  let value: Value

  init(_ value: Value) { self.value = value }
}
