/// One link of a box's chain of changes. It is a class, since generic code moves a reference most cheaply.
final class Change<Value> {
  let new: Value
  let old: Value
  /// The change's place in the chain.
  let version: Int
  /// 1, or one more than that of the change whose callback made this one.
  let generation: Int
  /// Present for an initial value, which is for one subscriber alone.
  let recipient: (any Registration)?
  var next: Change?

  init(new: Value, old: Value, version: Int, generation: Int, recipient: (any Registration)?) {
    self.new = new
    self.old = old
    (self.version, self.generation, self.recipient) = (version, generation, recipient)
  }
}
