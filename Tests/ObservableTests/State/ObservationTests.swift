import Foundation
import Observable
import Observation
import TestSupport
import Testing

struct ObservationTests {
  @Test func anEqualResultWakesNobodyEvenIfNothingKeepsTheValue() {
    let (box, wakes) = (ObservableValue(1), Locked(0))
    withObservationTracking({ _ = box.map { $0 > 9 }.removeDuplicates().tracked }, onChange: { wakes.increment() })
    box.value = 2
    #expect(wakes.value == 0)
    box.value = 10
    #expect(wakes.value == 1)
  }

  @Test(arguments: [false, true])
  func aWriteBeforeObservationHasBegunToWatchIsNotMissed(isDerived: Bool) async {
    let (box, woken) = (ObservableValue(1), TaskGate())
    withObservationTracking(
      {
        _ = isDerived ? box.map { $0 }.tracked : box.tracked
        Worker { box.value = 2 }.join()
      }, onChange: woken.open)
    await woken.pass()
    #expect(box.value == 2)
  }

  @Test func aWatchThatIsToldEarlyIsToldOnceAndLeavesNothing() async {
    let (census, wakes) = (Census(), Locked(0))
    let boxes = [ObservableValue(0), ObservableValue(0)]
    for _ in 0..<200 {
      let (member, woken) = (census.member(), TaskGate())
      withObservationTracking {
        for box in boxes { box.value = box.tracked + 1 }
      } onChange: {
        member.touch()
        wakes.increment()
        woken.open()
      }
      await woken.pass()
    }
    #expect(await soon { census.alive == 0 })
    #expect(wakes.value == 200)
    extendLifetime(boxes)
  }

  @Test func aRowIsWokenWithoutRunningItsTransform() {
    let (list, wakes) = (ObservableValue([1]), Locked(0))
    withObservationTracking({ _ = list.map { $0[0] }.tracked }, onChange: { wakes.increment() })
    list.value = []
    #expect(wakes.value == 1)
  }

  @Test func aTrackedValueIsComputedOnlyWhileItIsWatched() {
    let (box, other, runs) = (ObservableValue(1), ObservableValue(1), Locked(0))
    let value = box.map { $0 + 0 * runs.increment() }
    _ = value.tracked
    box.value = 2
    #expect(runs.value == 1)
    withObservationTracking({ _ = (value.tracked, value.tracked, other.tracked) }, onChange: {})
    #expect(runs.value == 2)
    other.value = 2
    box.value = 3
    #expect(runs.value == 2)
  }

  @Test func aWatchThatIsNeverToldEndsWithTheBox() {
    let census = Census()
    do {
      let (box, member) = (ObservableValue(census.member()), census.member())
      withObservationTracking({ _ = box.map { _ in 0 }.tracked }, onChange: member.touch)
      #expect(census.alive == 2)
    }
    #expect(census.alive == 0)
  }

  @available(macOS 26, iOS 26, tvOS 26, watchOS 26, visionOS 26, *)
  @Test func observationsEndOnTheLastValueOfAnotherThread() async {
    for _ in 0..<100 {
      let box = ObservableValue(0)
      var writer: Worker?
      for await value in Observations({ box.tracked }) {
        writer = writer ?? Worker { for value in 1...50 { box.value = value } }
        if value == 50 { break }
      }
      #expect(box.value == 50)
    }
  }
}
