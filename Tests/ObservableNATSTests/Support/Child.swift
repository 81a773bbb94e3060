#if NATS && os(Linux)
  import Foundation
  import TestSupport

  /// A program that ends with this object, or with the test's process if that dies first. Foundation's `Process` leaks,
  /// which would hide the bridge's own leaks.
  final class Child: Sendable {
    let id: pid_t
    private let status = Locked<Int32?>(nil)

    /// The pipes are its input, output and errors.
    init(_ command: [String], pipes: [Pipe] = []) {
      let (started, id) = (DispatchSemaphore(value: 0), Locked<pid_t>(0))
      // The death signal comes when the starting thread ends, so that thread stays.
      _ = Worker { [status] in
        id.value = Self.spawn(["setpriv", "--pdeathsig", "KILL"] + command, pipes: pipes)
        started.signal()
        var result: Int32 = 0
        while waitpid(id.value, &result, 0) < 0, errno == EINTR {}
        status.value = result
      }
      started.waitOrStop("\(command) to start")
      self.id = id.value
    }

    deinit { stop() }

    var isRunning: Bool { status.value == nil }

    func signal(_ signal: Int32) { if isRunning { kill(id, signal) } }

    func stop() {
      signal(SIGKILL)
      _ = exitStatus()
    }

    func exitStatus() -> Int32? { eventually { !isRunning } ? status.value : nil }

    private static func spawn(_ command: [String], pipes: [Pipe]) -> pid_t {
      var (id, actions) = (pid_t(0), posix_spawn_file_actions_t())
      posix_spawn_file_actions_init(&actions)
      defer { posix_spawn_file_actions_destroy(&actions) }
      for target in Int32(0)..<3 { posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0) }
      for (target, pipe) in pipes.enumerated() {
        let ends = [pipe.fileHandleForReading.fileDescriptor, pipe.fileHandleForWriting.fileDescriptor]
        posix_spawn_file_actions_adddup2(&actions, ends[target == 0 ? 0 : 1], Int32(target))
      }
      // A child that inherited the C client's sockets would keep them open.
      for name in (try? FileManager.default.contentsOfDirectory(atPath: "/proc/self/fd")) ?? [] {
        if let descriptor = Int32(name), descriptor > 2 { _ = fcntl(descriptor, F_SETFD, FD_CLOEXEC) }
      }
      let arguments = command.map { strdup($0) }
      defer { for argument in arguments { free(argument) } }
      precondition(
        posix_spawnp(&id, command[0], &actions, nil, arguments + [nil], environ) == 0, "Cannot run \(command)")
      return id
    }
  }

  /// A folder that goes with this object.
  final class Folder: Sendable {
    let path = NSTemporaryDirectory() + "observable-nats-" + UUID().uuidString

    init() throws { try FileManager.default.createDirectory(atPath: path, withIntermediateDirectories: true) }

    deinit { try? FileManager.default.removeItem(atPath: path) }
  }

  extension FileHandle {
    /// Reads up to and including `end`, or as far as it gets in half a minute of silence.
    func read(through end: String) -> String {
      var (bytes, byte) = ([UInt8](), UInt8(0))
      while !bytes.reversed().starts(with: end.utf8.reversed()), becomesReadable(),
        Glibc.read(fileDescriptor, &byte, 1) == 1
      {
        bytes.append(byte)
      }
      return String(decoding: bytes, as: UTF8.self)
    }

    func becomesReadable(within milliseconds: Int32 = 30_000) -> Bool {
      var request = pollfd(fd: fileDescriptor, events: Int16(POLLIN), revents: 0)
      return poll(&request, 1, milliseconds) == 1
    }

    func write(_ text: String) { write(Data(text.utf8)) }
  }
#endif
