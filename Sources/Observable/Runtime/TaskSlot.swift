/// A task-local value that a task shares with its child tasks, but not with the unstructured tasks that it starts.
///
/// Children read their parent's storage, and an unstructured task gets a copy at another address. Only a private entry
/// point of the runtime gives that address, and Swift has no other way to tell those tasks apart.
/// `onlyChildTasksShareATaskSlot` catches a change.
struct TaskSlot<Content: Sendable>: Sendable {
  private struct Stored: Sendable {
    let content: Content
    /// The address of the original.
    var home: Int = 0
  }

  private let local: TaskLocal<Stored?> = TaskLocal(wrappedValue: nil)

  private var storage: UnsafeMutablePointer<Stored?>? {
    addressOfTaskLocal(Unmanaged.passUnretained(local).toOpaque())?.assumingMemoryBound(to: Stored?.self)
  }

  /// Once ``bind(_:during:)`` has returned, a copy may get the original's address, and so see the content.
  var current: Content? {
    guard let storage, let stored = storage.pointee, stored.home == Int(bitPattern: storage) else { return nil }
    return stored.content
  }

  func bind(_ content: Content, during body: @Sendable () async -> Void) async {
    await local.withValue(Stored(content: content)) {
      storage!.pointee!.home = Int(bitPattern: storage)
      await body()
    }
  }
}

@_silgen_name("swift_task_localValueGet")
private func addressOfTaskLocal(_ key: UnsafeRawPointer) -> UnsafeMutableRawPointer?
