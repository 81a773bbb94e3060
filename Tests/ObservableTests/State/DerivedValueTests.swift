import Foundation
import Observable
import Observation
import TestSupport
import Testing

struct DerivedValueTests {
  @Test(arguments: Backend.available)
  func eventsStartWithTheValueAndHandOverTheOwner(_ backend: Backend) {
    let (box, log) = (ObservableValue(1, backend: backend), Log<Int>())
    let owner = Ear { log.add($0) }
    box.events.subscribe(owner) { $0.heard($1) }
    let token = box.map { $0 + 1 }.map { $0 * 10 }.events.subscribe { log.add($0) }
    box.value = 2
    box.unsubscribe(owner)
    box.value = 3
    token.cancel()
    #expect(log.value == [1, 20, 2, 30, 40])
    #expect(box.readOnly.value == 3 && box.observerCount == 0)
  }

  @Test(arguments: Backend.available)
  func aDerivedValueKeepsItsBoxesAndNothingKeepsIt(_ backend: Backend) {
    let (values, handlers) = (Census(), Census())
    var derived: ReadOnlyValue<Int>? = ObservableValue(values.member(), backend: backend)
      .combined(with: ObservableValue(values.member(), backend: backend).map { _ in 7 }) { $1 }
    let token = derived!.events.subscribe(handlers.handler())
    #expect(derived?.value == 7 && values.alive == 2 && handlers.alive == 1)
    derived = nil
    #expect(values.alive == 0 && handlers.alive == 0)
    extendLifetime(token)
  }

  /// Promise: One moment.
  @Test(arguments: Backend.available)
  func aDiamondNeverMixesOldAndNew(_ backend: Backend) {
    let (box, log) = (ObservableValue(0, backend: backend), Log<[Int]>())
    let diamond = box.map { $0 }.combined(with: box.map { -$0 }) { [$0, $1] }
    let token = diamond.events.subscribe { log.add($0) }
    #expect(box.observerCount == 1)
    onThreads(3) { _ in
      for _ in 0..<500 {
        box.modify { $0 += 1 }
        #expect(diamond.value.reduce(0, +) == 0)
      }
    }
    #expect(log.value == (0...1500).map { [$0, -$0] })
    extendLifetime(token)
  }

  /// Promise: One call for a change.
  @Test(arguments: Backend.available)
  func racingBoxesGiveOneCallAtATimeAndEndOnTheValue(_ backend: Backend) {
    let (boxes, log, inside) = ((0..<2).map { _ in ObservableValue(0, backend: backend) }, Log<Int>(), Locked(0))
    let sum = boxes[0].combined(with: boxes[1], +)
    let token = sum.events.subscribe {
      log.add(inside.increment() == 1 ? $0 : -1)
      inside.value = 0
    }
    onThreads(4) { thread in for _ in 0..<500 { boxes[thread % 2].modify { $0 += 1 } } }
    #expect(log.value == Array(0...2000))
    #expect(sum.value == 2000)
    extendLifetime(token)
  }

  @Test(arguments: Backend.available)
  func aCallMayWriteToTheOtherBoxWithoutNesting(_ backend: Backend) {
    let (left, right, log) = (ObservableValue(0, backend: backend), ObservableValue(0, backend: backend), Log<[Int]>())
    let token = left.combined(with: right) { [$0, $1] }.events.subscribe { pair in
      if pair == [1, 0] { right.value = 1 }
      log.add(pair)
    }
    left.value = 1
    token.cancel()
    #expect(log.value == [[0, 0], [1, 0], [1, 1]])
  }

  @Test func aLongChainThroughACombinationIsNoCycle() {
    let (box, other) = (ObservableValue(0), ObservableValue(0))
    let token = box.combined(with: other, +).events.subscribe { if (1..<4000).contains($0) { box.value = $0 + 1 } }
    box.value = 1
    token.cancel()
    #expect(box.value == 4000)
  }

  @Test func observationFollowsWhatIsTrackedAndSeesTheNewValue() {
    let (left, right, log) = (ObservableValue(1), ObservableValue(2), Log<String>())
    let sum = left.combined(with: right, +)
    withObservationTracking({ _ = sum.tracked }, onChange: { log.add("sum \(sum.value)") })
    withObservationTracking({ _ = left.tracked }, onChange: { log.add("left") })
    withObservationTracking({ _ = right.value }, onChange: { log.add("untracked") })
    left.events.subscribe { _ in }.cancel()
    right.value = 3
    #expect(log.value == ["sum 4"])
    left.modify { $0 += 1 }
    #expect(log.value == ["sum 4", "left"])
    #expect(left.observerCount == 0)
  }

  @Test func aBoxIsCodedAsItsBareValue() throws {
    struct Saved: Codable {
      @ObservableValue var date = Date(timeIntervalSince1970: 0)
      @ObservableValue var note: String? = nil
    }
    let (encoder, decoder) = (JSONEncoder(), JSONDecoder())
    (encoder.dateEncodingStrategy, encoder.outputFormatting, decoder.dateDecodingStrategy) = (
      .iso8601, .sortedKeys, .iso8601
    )
    #expect(
      String(decoding: try encoder.encode(Saved()), as: UTF8.self) == #"{"date":"1970-01-01T00:00:00Z"}"#)
    let earlier = try decoder.decode(Saved.self, from: Data(#"{"date":"1970-01-01T00:00:00Z","note":null}"#.utf8))
    #expect(earlier.note == nil)
    earlier.note = "kept"
    #expect(try decoder.decode(Saved.self, from: encoder.encode(earlier)).note == "kept")
    let saved = try decoder.decode(Saved.self, from: Data(#"{"date":"1970-01-01T00:01:00Z"}"#.utf8))
    #expect(saved.date.timeIntervalSince1970 == 60 && saved.note == nil)
    #expect(throws: DecodingError.self) { try decoder.decode(Saved.self, from: Data(#"{"date":1}"#.utf8)) }
  }
}
