/// A value that can be read and followed, but not set: a box's own, or one that is derived from boxes.
///
/// ```swift
/// let (width, height) = (ObservableValue(2), ObservableValue(3))
/// let label = width.combined(with: height) { $0 * $1 }.map { "area \($0)" }
/// let token = label.events.subscribe { print($0) }
/// // Prints "area 6"
/// width <~ 4
/// // Prints "area 12"
/// token.cancel()
/// ```
///
/// It keeps its boxes alive, and they do not keep it. It stores no result: transforms run for each read and each
/// subscription, on the thread that reads or delivers, so they should be quick and depend only on their arguments.
public struct ReadOnlyValue<Value: Sendable>: Sendable {
  /// Each box that it comes from, once.
  private let boxes: [Input]
  /// Keeps no box alive, so that a subscription may hold it.
  private let compute: @Sendable (Snapshot) -> Value
  private let read: @Sendable () -> Value

  /// The current value, and then one for each change of a box behind it.
  ///
  /// Calls come one at a time, and the last agrees with ``value``. None mixes one box's old and new value.
  public let events: Events<Value>

  /// The current value. Each box behind it is read once.
  public var value: Value { read() }

  /// ``value``, read so that Observation sees it.
  public var tracked: Value {
    for box in boxes { box.track() }
    return read()
  }

  /// A value that is always this one, transformed.
  public func map<T: Sendable>(_ transform: @escaping @Sendable (Value) -> T) -> ReadOnlyValue<T> {
    ReadOnlyValue<T>(
      boxes: boxes, compute: { [compute] in transform(compute($0)) }, read: { [read] in transform(read()) },
      events: events.map(transform))
  }

  /// A value that is always made of this one and another. A box behind both still gives one call for one change.
  public func combined<Other: Sendable, T: Sendable>(
    with other: ReadOnlyValue<Other>, _ transform: @escaping @Sendable (Value, Other) -> T
  ) -> ReadOnlyValue<T> {
    let known = Set(boxes.map(\.identity))
    let boxes = boxes + other.boxes.filter { !known.contains($0.identity) }
    let compute: @Sendable (Snapshot) -> T = { [first = compute, second = other.compute] in
      transform(first($0), second($0))
    }
    return ReadOnlyValue<T>(
      boxes: boxes, compute: compute,
      read: { compute(Snapshot(uniqueKeysWithValues: boxes.lazy.map { ($0.identity, $0.read()) })) },
      events: snapshots(of: boxes).map(compute))
  }

  /// A value that is always made of this one and a box's.
  public func combined<Other: Sendable, T: Sendable>(
    with other: ObservableValue<Other>, _ transform: @escaping @Sendable (Value, Other) -> T
  ) -> ReadOnlyValue<T> {
    combined(with: other.readOnly, transform)
  }
}

extension ReadOnlyValue {
  /// The caller makes the box's events, so that they specialise there.
  @usableFromInline
  init(_ box: ObservableValue<Value>, events: Events<Value>) {
    let input = Input(box)
    self.init(
      boxes: [input], compute: { [identity = input.identity] in $0[identity] as! Value }, read: { box.value },
      events: events)
  }
}

/// One value of each box.
private typealias Snapshot = [ObjectIdentifier: any Sendable]

/// A box, without its type.
private struct Input: Sendable {
  let identity: ObjectIdentifier
  let read: @Sendable () -> any Sendable
  let track: @Sendable () -> Void
  let events: @Sendable () -> Events<any Sendable>

  init(_ box: ObservableValue<some Sendable>) {
    identity = ObjectIdentifier(box.chain)
    (read, track, events) = ({ box.value }, { box.track() }, { box.events.map { $0 } })
  }
}

/// A snapshot for each change of any of the boxes, from when all have given their current value.
///
/// Each subscription keeps its snapshot in a chain of its own, which puts the changes of racing boxes in one order.
private func snapshots(of boxes: [Input]) -> Events<Snapshot> {
  Events(
    ClosureSource(Origin(sources: boxes.map(\.identity), traits: .serial)) { sink, wiring in
      let chain = ChangeChain<Snapshot>([:], backend: .dispatch, isRelay: true)
      chain.subscribers.table.add(Entry { [count = boxes.count] in if $0.new.count == count { sink.call($0.new) } })
      for box in boxes {
        let update = Sink<any Sendable> { [identity = box.identity] value in
          chain.modify { snapshot in
            snapshot[identity] = value
            return ((), true)
          }
        }
        box.events().source.connect(update, &wiring)
      }
    })
}
