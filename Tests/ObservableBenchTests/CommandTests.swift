#if os(Linux)
  import Foundation
  import Testing

  /// Runs the command itself, which is built beside the tests.
  struct CommandTests {
    /// Foundation's `Process` leaks, which the leak check would report.
    private func run(_ arguments: String...) throws -> (status: Int32, output: String) {
      let (path, output) = (Bundle.main.bundleURL.appending(path: "observable-bench").path, Pipe())
      let words = ([path] + arguments).map { strdup($0) }
      defer { for word in words { free(word) } }
      let actions = UnsafeMutablePointer<posix_spawn_file_actions_t>.allocate(capacity: 1)
      posix_spawn_file_actions_init(actions)
      defer {
        posix_spawn_file_actions_destroy(actions)
        actions.deallocate()
      }
      for target: Int32 in 1...2 {
        posix_spawn_file_actions_adddup2(actions, output.fileHandleForWriting.fileDescriptor, target)
      }
      var (child, status): (pid_t, Int32) = (0, 0)
      try #require(posix_spawn(&child, path, actions, nil, words + [nil], environ) == 0)
      while waitpid(child, &status, 0) < 0, errno == EINTR {}
      try output.fileHandleForWriting.close()
      // The output is small enough to wait in the pipe.
      let text = String(decoding: output.fileHandleForReading.availableData, as: UTF8.self)
      return (status & 0x7F == 0 ? status >> 8 : -1, text)
    }

    /// Only there does the harness itself occupy the main thread.
    @Test func itMeasuresDeliveryToTheMainActor() throws {
      let (status, output) = try run("--filter", "on-main", "--backend", "dispatch", "--format", "csv")
      #expect(status == 0 && output.contains("\non-main-10,lock,"), "\(output)")
    }

    @Test func aBadArgumentExitsWithStatus2() throws {
      let (status, output) = try run("--delivery", "post")
      #expect(status == 2 && output.hasPrefix("observable-bench: --delivery 'post'"), "\(output)")
    }
  }
#endif
