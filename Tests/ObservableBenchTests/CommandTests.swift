#if os(Linux)
  import Foundation
  import Testing

  /// Runs the command itself, which is built beside the tests.
  struct CommandTests {
    private func run(_ arguments: String...) async throws -> (status: Int32, output: String) {
      let (process, output) = (Process(), Pipe())
      process.executableURL = Bundle.main.bundleURL.appending(path: "observable-bench")
      (process.arguments, process.standardOutput, process.standardError) = (arguments, output, output)
      let status: Int32 = try await withCheckedThrowingContinuation { done in
        process.terminationHandler = { done.resume(returning: $0.terminationStatus) }
        do { try process.run() } catch { done.resume(throwing: error) }
      }
      return (status, String(decoding: output.fileHandleForReading.readDataToEndOfFile(), as: UTF8.self))
    }

    /// Only there does the harness itself occupy the main thread.
    @Test func itMeasuresDeliveryToTheMainActor() async throws {
      let (status, output) = try await run("--filter", "on-main", "--backend", "dispatch", "--format", "csv")
      #expect(status == 0 && output.contains("\non-main-10,lock,"), "\(output)")
    }

    @Test func aBadArgumentExitsWithStatus2() async throws {
      let (status, output) = try await run("--delivery", "post")
      #expect(status == 2 && output.hasPrefix("observable-bench: --delivery 'post'"), "\(output)")
    }
  }
#endif
