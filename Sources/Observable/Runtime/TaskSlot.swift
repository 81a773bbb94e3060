/// A task-local value that its task rewrites in place, and that tells that task's children from the unstructured tasks
/// that it starts. Children read their parent's storage; an unstructured task gets a copy when it is made.
///
/// Both need the storage's address, which only a private entry point of the runtime gives. Swift has no other way to
/// tell those tasks apart, and binding anew for each call would double the cost of `actor-10` in the benchmark.
/// `childTasksShareATaskSlotAndOthersCopyIt` catches a change.
struct TaskSlot<Content: Sendable>: Sendable {
  /// One task's storage. Only that task writes it, and only while it has no children.
  struct Binding: @unchecked Sendable {
    fileprivate let storage: UnsafeMutablePointer<Stored?>

    @inline(__always)
    func update(_ change: (inout Content) -> Void) { change(&storage.pointee!.content) }
  }

  fileprivate struct Stored: Sendable {
    var content: Content
    /// The address of the original.
    var home: Int = 0
  }

  private let local: TaskLocal<Stored?> = TaskLocal(wrappedValue: nil)

  private var storage: UnsafeMutablePointer<Stored?>? {
    addressOfTaskLocal(Unmanaged.passUnretained(local).toOpaque())?.assumingMemoryBound(to: Stored?.self)
  }

  /// What this task sees. `isCopy` means something only while the task that bound it is running.
  var current: (content: Content, isCopy: Bool)? {
    guard let storage, let stored = storage.pointee else { return nil }
    return (stored.content, stored.home != Int(bitPattern: storage))
  }

  func bind(_ content: Content, during body: @Sendable (Binding) async -> Void) async {
    await local.withValue(Stored(content: content)) {
      let storage = storage!
      storage.pointee!.home = Int(bitPattern: storage)
      await body(Binding(storage: storage))
    }
  }
}

@_silgen_name("swift_task_localValueGet")
private func addressOfTaskLocal(_ key: UnsafeRawPointer) -> UnsafeMutableRawPointer?
