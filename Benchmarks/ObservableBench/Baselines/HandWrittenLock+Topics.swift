import Synchronization

extension HandWrittenLock {
  /// Every pattern's bytes lie in one array, with a zero after each. A send gives up on a pattern at its first wrong byte.
  static func scan(_ subjects: Topics.Subjects) -> Workload {
    let (text, lengths) = (subjects.patterns.flatMap { $0.utf8 + [0] }, subjects.patterns.map(\.utf8.count))
    let starts = lengths.dropLast().reduce(into: [0]) { $0.append($0.last! + $1 + 1) }
    let handler: @Sendable (Tick) -> Void = { $0.sum.pointee &+= 1 }
    let table = Guarded((text: text, starts: starts, handlers: Array(repeating: handler, count: starts.count)))
    return Workload { operations, tick in
      for index in operations {
        var key = subjects.keys[index % 100]
        let (text, starts, handlers) = table.state.withLock { $0 }
        key.withUTF8 { key in
          for place in starts.indices where matches(text, from: starts[place], key) { handlers[place](tick) }
        }
      }
    }
  }

  @inline(__always)
  private static func matches(_ text: [UInt8], from start: Int, _ key: UnsafeBufferPointer<UInt8>) -> Bool {
    var (place, index) = (start, 0)
    while index < key.count {
      if text[place] == key[index] {
        index += 1
      } else if text[place] == UInt8(ascii: "*") {
        while index < key.count, key[index] != UInt8(ascii: ".") { index += 1 }
      } else {
        return text[place] == UInt8(ascii: ">")
      }
      place += 1
    }
    return text[place] == 0
  }

  /// Values leave the comparison in the order in which they passed it.
  static func operators() -> Workload {
    let (tally, last) = (Tally(), InOrder<Int?, Int?>(nil))
    let subscriber = Subscriber<Int> { value in
      guard value % 8 != 0 else { return }
      last.write {
        exchange(&$0, with: value * 3) == value * 3 ? nil : value * 3
      } send: {
        if let new = $0 { tally.add(new) }
      }
    }
    let subscribers = Guarded([subscriber])
    return Values.workload(tally) { send($0, to: subscribers) }
  }
}
