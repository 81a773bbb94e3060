import Dispatch
import Observable
import ObservableNATS

actor Sum {
  private(set) var total: Int = 0

  func add(_ amount: Int) { total += amount }
}

final class Emitters {
  private let backend: Backend = .default
  private let delivery: Delivery = .immediate
  private let policy: Events<Int>.BufferingPolicy = .unbounded
  private let streamPolicy: ObserverStream<Int>.BufferingPolicy = .bufferingOldest(8)
  private let emitter: Emitter<Int>
  private let keyed: KeyedEmitter<String, Int> = KeyedEmitter()
  private let events: Events<Int>
  private let token: ObserverToken
  private let stream: ObserverStream<Int>
  private var iterator: ObserverStream<Int>.AsyncIterator
  private let batches: ObserverStream<Int>.Batches
  private var batchIterator: ObserverStream<Int>.Batches.AsyncIterator
  private var timeout: ObserverTimeout?
  private let pattern: TopicPattern = "a.*"

  init() {
    emitter = Emitter(backend: backend)
    events = keyed.events(key: "a").map { $0 * 10 }
    token = emitter.subscribe(delivery: delivery) { [keyed] in keyed.send($0, key: "a") }
    stream = events.values(bufferingPolicy: streamPolicy)
    iterator = stream.makeAsyncIterator()
    batches = emitter.values().batches(upTo: 8)
    batchIterator = batches.makeAsyncIterator()
  }

  func run() async throws {
    do { _ = try await stream.next(timeout: .zero) } catch { timeout = error }
    expect(timeout, ObserverTimeout())
    expect(pattern.matches("a.b"), true)
    let sum = Sum()
    events.subscribe(on: sum, bufferingPolicy: policy) { $0.add($1) }
    let last = ObservableValue(0)
    events.subscribe(on: DispatchQueue(label: "holder")) { last.value = $0 }.detach()
    for value in 1...2 { emitter.send(value) }
    token.cancel()
    await keyed.finishAndWait()
    expect(await sum.total, 30)
    expect(last.value, 20)
    expect(await iterator.next(), 10)
    expect(await batchIterator.next(), [1, 2])
  }
}

final class State {
  private let options: ObservationOptions = .initial
  private let box: ObservableValue<Int> = ObservableValue(1)
  private var anyBox: any ObservableProtocol<Int>
  private let derived: ReadOnlyValue<Int>
  private let dictionary: ObservableDictionary<String, Int> = ObservableDictionary()
  private let readOnly: ReadOnlyDictionary<String, Int>
  private var editor: ObservableDictionary<String, Int>.Editor?
  private var changes: DictionaryChanges<String, Int>?
  private var change: DictionaryChanges<String, Int>.Change?
  private let groups: GroupedDictionary<Bool, String, Int>
  private let list: SortedView<String, Int>
  private var entries: SortedEntries<String, Int>?
  private var entry: SortedEntries<String, Int>.Element?
  private var entryIterator: SortedEntries<String, Int>.Iterator?
  private var edits: SortedChanges<String, Int>?

  init() {
    groups = dictionary.grouped { $0 > 0 }
    list = groups[true].sorted { $0 }
    (anyBox, readOnly) = (box, dictionary.readOnly)
    derived = box.combined(with: readOnly.value(for: "a")) { $0 + ($1 ?? 0) }
  }

  func run() async {
    box.subscribe(self, options: options) { [dictionary] new, _ in dictionary["a"] = new }
    anyBox.value = 2
    expect(derived.value, 4)
    dictionary.modify { editor = $0 }
    expect(editor?.count, 1)
    changes = await readOnly.mergedChanges().first { _ in true }
    change = changes?.first
    expect(change?.newValue, 2)
    entries = list.snapshot
    entryIterator = entries?.makeIterator()
    expect(entryIterator?.next()?.value, 2)
    edits = await list.changes.values().first { _ in true }
    expect(edits?.count, 1)
  }
}

final class Bridge {
  private let options: NATSOptions = NATSOptions()
  private let connection: NATSConnection
  private let state: NATSConnection.State
  private let emitter: NATSEmitter<Int>
  private let dictionary: NATSDictionary<Int>
  private let presence: NATSPresence<Int>
  private var error: NATSError?
  private var kind: NATSError.Kind?

  init(server: String) async throws {
    connection = try await NATSConnection.connect(to: [server], options: options)
    state = connection.state.value
    emitter = try connection.emitter(Int.self, subject: "holder")
    dictionary = try await connection.dictionary(Int.self, bucket: "holder")
    presence = try await connection.presence(Int.self, bucket: "present")
  }

  func run() async throws {
    expect(state, .connected)
    let stream = emitter.events(key: "a").values()
    try emitter.send(1, key: "a")
    expect(try await stream.next(timeout: .seconds(30)), 1)
    try await dictionary.set(2, key: "a")
    expect(dictionary.contents["a"], 2)
    let seat = try await presence.hold(3, key: "a")
    expect(presence.contents["a"], 3)
    seat.cancel()
    await connection.close()
    do { try emitter.send(3, key: "a") } catch let thrown as NATSError { error = thrown }
    kind = error?.kind
    expect(kind, .closed)
  }
}
