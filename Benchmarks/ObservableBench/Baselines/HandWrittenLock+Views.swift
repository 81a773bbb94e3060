import Synchronization

extension HandWrittenLock {
  /// A dictionary and a sorted array of it, under one lock. No two scores are equal, so it need not order ties.
  static func sortedArray(_ count: Int, isFiltered: Bool) -> Workload {
    let scores = Dictionary(uniqueKeysWithValues: (0..<count).map { ($0, Views.score($0)) })
    let rows = scores.filter { !isFiltered || Views.isListed($0.key) }.sorted { $0.value < $1.value }
    typealias Model = (scores: [Int: Int], rows: [(key: Int, value: Int)], serial: Int)
    let (model, tally) = (InOrder<Model, Bool>((scores, rows, count)), Tally())
    let subscribers = [Subscriber<Int> { tally.add($0) }]
    return Values.workload(tally) { operation in
      let key = Views.key(of: operation, among: count)
      model.write { model in
        model.serial += 1
        let new = Views.score(model.serial)
        let old = model.scores.updateValue(new, forKey: key)!
        guard !isFiltered || Views.isListed(key) else { return false }
        model.rows.remove(at: position(of: old, in: model.rows))
        model.rows.insert((key, new), at: position(of: new, in: model.rows))
        return true
      } send: { hasMoved in
        if hasMoved { model.call(subscribers, 1) }
      }
    }
  }

  private static func position(of score: Int, in rows: [(key: Int, value: Int)]) -> Int {
    var range = rows.indices
    while !range.isEmpty {
      let middle = (range.lowerBound + range.upperBound) / 2
      range = rows[middle].value < score ? middle + 1..<range.upperBound : range.lowerBound..<middle
    }
    return range.lowerBound
  }
}
