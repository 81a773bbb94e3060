import Foundation
import Observable
import TestSupport
import Testing

struct SubjectTests {
  @Test(arguments: Backend.available)
  func anArrayGoesOneNotificationAtATime(_ backend: Backend) {
    let (subject, log) = (Subject(backend: backend), Log<Int>())
    let (first, second) = (Ear { log.add($0) }, Ear { log.add(-$0) })
    subject += [first, second]
    subject ~> [Memo(1), Memo(2)]
    #expect(log.value == [1, -1, 2, -2])
    extendLifetime((first, second))
  }

  @Test(arguments: Backend.available)
  func removeClosesUpAtOnceAndDisposeAtTheNextSend(_ backend: Backend) {
    let (subject, log) = (Subject(backend: backend), Log<Int>())
    let ears = (0..<6).map { index in Ear { _ in log.add(index) } }
    for ear in ears { subject += ear }
    subject --= ears[0]
    subject --= [ears[1]]
    subject -= ears[2]
    subject -= [ears[4]]
    #expect(ears.map { subject[$0] } == [nil, nil, nil, 1, nil, 3])
    #expect((-1...4).map { subject[$0] != nil } == [false, false, true, false, true, false])
    #expect(subject.observerCount == 2)
    subject += ears[2]
    subject ~> Memo(0)
    #expect(log.value == [3, 5, 2])
    #expect(ears.map { subject[$0] } == [nil, nil, 2, 0, nil, 1])
    #expect(subject[1] === ears[5])
  }

  @Test(arguments: Backend.available)
  func oneDisposedByACallbackIsSilentAndKeepsItsIndex(_ backend: Backend) {
    let (subject, silenced, last) = (Subject(backend: backend), Ear { _ in Issue.record("Called") }, Ear())
    let first = Ear { [unowned subject] _ in subject -= silenced }
    subject += [first, silenced, last]
    subject ~> Memo(0)
    #expect(subject[last] == 2)
    subject ~> Memo(0)
    #expect(subject[last] == 1)
    extendLifetime(first)
  }

  @Test(arguments: Backend.available)
  func aDeadObserversIndexReadsNilUntilTheNextSend(_ backend: Backend) {
    let (subject, last) = (Subject(backend: backend), Ear())
    subject += [Ear(), last]
    #expect(subject[0] == nil)
    #expect(subject[last] == 1)
    subject ~> Memo(0)
    #expect(subject[last] == 0)
  }
}
