/// A dictionary as it was after one change. A derived value may come to need a key long after that, and must not see a
/// later change of it before the others'. So each moment leads to the next, with the old values of what changed between.
///
/// The dictionary's lock guards it.
@usableFromInline
final class Moment<Key: Hashable & Sendable, Value: Sendable>: @unchecked Sendable {
  fileprivate var next: (changes: DictionaryChanges<Key, Value>, moment: Moment)?

  deinit { Teardown.release(&next) }
}

/// A dictionary's cell. A change marks only what lies after the cells of its keys.
final class DictionaryCell<Key: Hashable & Sendable, Value: Sendable>: Cell, @unchecked Sendable {
  fileprivate var moment: Moment<Key, Value>
  fileprivate var keyCells: MultiMap<Key, KeyCell<Key, Value>> = MultiMap()

  init(at moment: Moment<Key, Value>) {
    self.moment = moment
    super.init()
  }
}

/// The cell of `value(for:)`. It is computed once, and after that it is given its results.
private final class KeyCell<Key: Hashable & Sendable, Value: Sendable>: ValueCell<Value?>, @unchecked Sendable {
  private let key: Key
  private let dictionary: DictionaryCell<Key, Value>
  /// Counts towards `demand`, while it has an audience.
  private var interest: (any Registration)?

  init(_ key: Key, in dictionary: Cell) {
    (self.key, self.dictionary) = (key, unsafeDowncast(dictionary, to: DictionaryCell.self))
    super.init { $0.with { unsafeDowncast($0, to: KeyCell.self).begin() } }
    kind = .key
  }

  private var store: DictionaryStore<Key, Value>? {
    dictionary.formula?.store.map { unsafeDowncast($0, to: DictionaryStore.self) }
  }

  private func begin() -> Bool {
    // Whoever has the cell pulled for the first time keeps the dictionary alive.
    value = .some(store!.value(of: key, at: dictionary.moment))
    if component != nil { dictionary.keyCells.insert(self, at: key) }
    return true
  }

  override func audienceDidChange() {
    if Graph.structure.withLock({ audience == 0 }) {
      interest.take()?.cancel()
    } else if interest == nil {
      interest = store?.subscribers.table.add(Entry { _ in }, at: .exact(key)).registration
    }
  }

  override func didLeaveGraph() {
    if value != nil { dictionary.keyCells.remove(self, at: key) }
  }
}

extension DictionaryStore {
  @usableFromInline
  func formula(for key: Key) -> Formula { Formula([formula]) { inputs, _ in KeyCell<Key, Value>(key, in: inputs[0]) } }

  fileprivate func value(of key: Key, at moment: Moment<Key, Value>) -> Value? {
    read {
      var moment = moment
      while let next = moment.next {
        if let change = next.changes.first(where: { $0.key == key }) { return change.oldValue }
        moment = next.moment
      }
      return contents[key]
    }
  }

  /// Once nobody holds the present moment, writes stop paying for it.
  @usableFromInline
  func advanceMomentUnderLock(by changes: Changes) -> (old: Moment<Key, Value>?, new: Moment<Key, Value>?) {
    let isHeld = moment != nil && (feed != nil || !isKnownUniquelyReferenced(&moment))
    let old = exchange(&moment, with: isHeld ? Moment() : nil)
    old?.next = moment.map { (changes, $0) }
    return (old, moment)
  }

  @usableFromInline
  func send(_ changes: Changes, version: Int, to feed: Feed, reaching moment: Moment<Key, Value>) {
    let dictionary = unsafeDowncast(feed.cell, to: DictionaryCell<Key, Value>.self)
    let apply: (Graph) -> Void = { graph in
      let touched = changes.flatMap { change in dictionary.keyCells[change.key].map { ($0, change.newValue) } }
      graph.mark(afterEach: touched.map { $0.0 })
      // `changes` keeps the old values, so no deinit runs before all are stored.
      for (cell, value) in touched { cell.store(value) }
      _ = exchange(&dictionary.moment, with: moment)
    }
    feed.send(version: version, apply: apply, later: { apply }, own: { _ in })
  }
}
