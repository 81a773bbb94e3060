#if CK_BACKEND
  import CObserverCore
#endif

/// What the package's own tests and tools may ask of the core.
package enum Diagnostics {
  /// The version of the Concurrency Kit headers that this build used.
  package static var concurrencyKitVersion: String? {
    #if CK_BACKEND
      String(cString: oc_concurrency_kit_version())
    #else
      nil
    #endif
  }

  /// Counts the registrations that the Concurrency Kit backend makes from now on. That slows its writers.
  package static func countNodes() {
    #if CK_BACKEND
      oc_count_nodes()
    #endif
  }

  /// How many of those still occupy memory, in the whole process.
  package static var liveNodeCount: Int {
    #if CK_BACKEND
      oc_live_nodes()
    #else
      0
    #endif
  }

  #if CK_BACKEND
    /// How many threads' records the Concurrency Kit backend has ever made.
    package static var threadRecordCount: Int { oc_thread_records() }

    /// How many of those belong to living threads.
    package static var scannedThreadRecordCount: Int { oc_scanned_threads(nil) }
  #endif
}
