#if NATS
  import CNATS
  import Foundation
  import Observable
  import ObservableNATS

  /// The shared dictionary beside the C client's key-value calls. Values are numbers, as JSON.
  final class Buckets {
    private static let (writeCount, taskCount, keyCount): (Int, Int, Int) = (10_000, 100, 100_000)

    private let connection: NATSConnection
    private var bare: OpaquePointer?
    private var context: OpaquePointer?

    init(url: String) async throws {
      connection = try await NATSConnection.connect(to: [url])
      connection.problems.subscribe { stop("\($0)") }.detach()
      check(natsConnection_ConnectTo(&bare, url))
      check(natsConnection_JetStream(&context, bare, nil))
    }

    /// Writes a second: the C client's one at a time, and the bridge's from many tasks. Only the bridge's are watched.
    func write() async throws -> (bare: Double, bridge: Double) {
      _ = try await connection.dictionary(Int.self, bucket: "bare")
      let (store, written) = (store("bare"), try await connection.dictionary(Int.self, bucket: "bridge"))
      defer { kvStore_Destroy(store) }
      let bare = ContinuousClock().measure {
        for number in 0..<Self.writeCount { check(kvStore_PutString(nil, store, "\(number)", "\(number)")) }
      }
      let bridge = try await ContinuousClock().measure { try await Self.fill(written, count: Self.writeCount) }
      let seconds = (bare: bare / .seconds(1), bridge: bridge / .seconds(1))
      return (Double(Self.writeCount) / seconds.bare, Double(Self.writeCount) / seconds.bridge)
    }

    func prepareToLoad() async throws {
      try await Self.fill(connection.dictionary(Int.self, bucket: "large"), count: Self.keyCount)
    }

    /// Milliseconds to read a large bucket. The C client's watcher only counts the entries.
    func load() async throws -> (bare: Double, bridge: Double) {
      var (count, loaded): (Int, NATSDictionary<Int>?) = (0, nil)
      let bare = ContinuousClock().measure {
        var (store, watcher, entry): (OpaquePointer?, OpaquePointer?, OpaquePointer?) = (store("large"), nil, nil)
        check(kvStore_WatchAll(&watcher, store, nil))
        // Its marker for the end can come early, so the count decides.
        while count < Self.keyCount {
          check(kvWatcher_Next(&entry, watcher, 30_000))
          if entry != nil { count += 1 }
          kvEntry_Destroy(entry)
        }
        kvWatcher_Destroy(watcher)
        kvStore_Destroy(store.take())
      }
      let bridge = try await ContinuousClock().measure {
        loaded = try await connection.dictionary(Int.self, bucket: "large")
      }
      if loaded?.contents.count != Self.keyCount { stop("the dictionary lacks keys") }
      return (bare / .milliseconds(1), bridge / .milliseconds(1))
    }

    /// What a hundred dictionaries cost while nothing is written.
    func idle() async throws -> String {
      func threads() throws -> Int { try FileManager.default.contentsOfDirectory(atPath: "/proc/self/task").count }
      var (before, all): (Int, [NATSDictionary<Int>]) = (try threads(), [])
      for index in 0..<100 { all.append(try await connection.dictionary(Int.self, bucket: "idle\(index)")) }
      let (added, start) = (try threads() - before, clock())
      try await Task.sleep(for: .seconds(10))
      let percent = String(format: "%.2f", Double(clock() - start) / Double(CLOCKS_PER_SEC) * 10)
      return "\(all.count) idle dictionaries: \(percent)% of a core, and \(max(added, 0)) more threads"
    }

    private func store(_ name: String) -> OpaquePointer? {
      var store: OpaquePointer?
      check(js_KeyValue(&store, context, name))
      return store
    }

    private static func fill(_ dictionary: NATSDictionary<Int>, count: Int) async throws {
      try await withThrowingDiscardingTaskGroup { group in
        for task in 0..<taskCount {
          group.addTask {
            for number in stride(from: task, to: count, by: taskCount) {
              try await dictionary.set(number, key: "\(number)")
            }
          }
        }
      }
    }
  }
#endif
