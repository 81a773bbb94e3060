#if NATS && os(Linux)
  import Foundation
  import Testing

  /// Under AddressSanitizer, requires that the children which `body` starts and waits for have leaked nothing.
  ///
  /// A child ends while other threads may still be releasing a connection. The checker cannot follow a live object's pointer
  /// to the table behind its weak references, and calls that table a leak. So this reads the reports, and leaves those tables
  /// out. An object that has really leaked is reported beside its table.
  func expectNoLeaksInChildren(sourceLocation: SourceLocation = #_sourceLocation, _ body: () async throws -> Void)
    async throws
  {
    let (folder, options) = (try Folder(), ProcessInfo.processInfo.environment["LSAN_OPTIONS"] ?? "")
    setenv("LSAN_OPTIONS", "\(options):exitcode=0:abort_on_error=1:log_path=\(folder.path)/report", 1)
    defer { setenv("LSAN_OPTIONS", options, 1) }
    try await body()
    for name in try FileManager.default.contentsOfDirectory(atPath: folder.path) {
      let report = try String(contentsOfFile: "\(folder.path)/\(name)", encoding: .utf8)
      let hasFault = report.components(separatedBy: "\n\n").contains {
        $0.contains("ERROR: AddressSanitizer") || ($0.contains(" leak of ") && !$0.contains("formWeakReference"))
      }
      #expect(!hasFault, "\(report)", sourceLocation: sourceLocation)
    }
  }
#endif
