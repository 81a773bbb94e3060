/// Stops the program if a count or a duration is below zero.
@usableFromInline
func stopIfNegative(_ amount: some AdditiveArithmetic & Comparable, in function: String) {
  if amount < .zero { fatalError("Observable: \(function) was given \(amount), which is negative") }
}
