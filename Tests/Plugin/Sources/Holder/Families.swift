import Observable

final class Counter: Observer {
  var count: Int = 0

  func notify(with _: any SubjectNotification) { count += 1 }
}

final class Classes {
  private let plain: ObservableClass = ObservableClass()
  private let threadSafe: ObservableThreadSafeClass = ObservableThreadSafeClass()
  private let thread: ObservableThread = ObservableThread(delivery: .immediate)
  private let keyedPlain: KeyedObservableClass = KeyedObservableClass()
  private let keyedThreadSafe: KeyedObservableThreadSafeClass = KeyedObservableThreadSafeClass()
  private let keyedThread: KeyedObservableThread = KeyedObservableThread(delivery: .immediate)
  private let all: [any Observable]
  private let allKeyed: [any KeyedObservable]
  private let publisher: ChangePublisher

  init() {
    (all, allKeyed) = ([plain, threadSafe, thread], [keyedPlain, keyedThreadSafe, keyedThread])
    publisher = plain.objectWillChange
  }

  func run() {
    let counter = Counter()
    for source in all { source.addObserver(counter) }
    for source in allKeyed { source.addKeyedObserver(key: 1, counter) }
    let (count, countForKey): ((Counter) -> Void, (Int, Counter) -> Void) = ({ $0.count += 1 }, { $1.count += $0 })
    plain.withObservers(count)
    threadSafe.withObservers(count)
    thread.withObservers(count)
    keyedPlain.withKeyedObservers(key: 1, countForKey)
    keyedThreadSafe.withKeyedObservers(key: 1, countForKey)
    keyedThread.withKeyedObservers(key: 1, countForKey)
    let token = publisher.sink { counter.count += 1 }
    publisher.send()
    token.cancel()
    expect(counter.count, 7)
  }
}

final class Note: SubjectNotification {
  let data: Any? = nil
}

final class Scores: QuickObserver {
  typealias Item = Int

  private let table: ReportTable<Int> = ReportTable()

  var observers: ReportTable<Int> {
    get { table }
    set {}
  }
}

struct Scoreboard: QuickObservable {
  let observer: AnyObserver<Int>
}

final class Track: KeyValueObservable {
  private let store: ObservationStore<Track> = ObservationStore()
  private let unattached: KeyValueObserved<Int> = KeyValueObserved(wrappedValue: 0)
  @KeyValueObserved var plays: Int = 0

  var observationStore: ObservationStore<Track> { store }
}

final class SmallFamilies {
  private let counter: Counter = Counter()
  private let subject: Subject = Subject()
  private let observer: any Observer
  private let notification: any SubjectNotification = Note()
  private let scores: any QuickObserver<Int> = Scores()
  private let erased: AnyObserver<Int>
  private let board: any QuickObservable
  private let repeating: any RepeatObservable
  private let oneTime: any OneTimeObservable
  private let catchingUp: any CatchUpObservable
  private let result: ReportResult<Int> = .success(1)
  private let report: AnyObserver<Int>.Report
  private let observed: any KeyValueObservable
  private let observation: KeyValueObservation

  init() {
    (observer, erased) = (counter, AnyObserver(scores))
    let scoreboard = Scoreboard(observer: erased)
    (board, repeating, oneTime, catchingUp) = (scoreboard, scoreboard, scoreboard, scoreboard)
    report = { [counter] in counter.count += (try? $0.get()) ?? 0 }
    scoreboard.add(report: report)
    let track = Track()
    (observed, observation) = (track, track.addObserver(counter, keyPath: \.plays) { $0.count += $1 })
  }

  func run() {
    subject += observer
    subject ~> notification
    scores.report(result: result)
    let track = observed as! Track
    track.plays = 1
    track.removeObservation(observation)
    track.plays = 10
    expect(counter.count, 3)
  }
}
